import re

from playwright.sync_api import expect

from errorhub_client import Client
from tests.support.browser import accessible, fits_a_phone, joined
from tests.support.runs import fake_key, run


def test_back_paging_links_and_saved_searches_by_keyboard(hub, page, token, project, ehub):
    towns = [f"{a}{b}ford" for a in "ABCDE" for b in "aeiou"]
    runs = [
        run(f"{town}", "The pump stalled.", goal="The pump stalled", framework="crewai" if n else "autogen")
        for n, town in enumerate(towns)
    ]
    Client(hub.url, token).push(runs)
    joined(page, hub, project)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    box, results = page.get_by_role("searchbox"), page.locator(".results > li")
    own, autogen = page.get_by_role("checkbox", name="Your team"), page.get_by_role("checkbox", name="autogen")

    box.fill("the pump stalled scope:own")
    box.press("Enter")
    expect(box).to_have_value("the pump stalled")
    autogen.press("Space")
    expect(results).to_have_count(1)
    expect(autogen).to_be_focused()
    assert page.url == f"{hub.url}/?q=the+pump+stalled&scope=own&framework=autogen"
    results.get_by_role("link").first.click()
    page.go_back()
    expect(results).to_have_count(1)
    page.go_back()
    expect(results).to_have_count(20)
    expect(autogen).not_to_be_checked()
    expect(own).to_be_checked()

    secret = fake_key()
    box.fill(f"The pump stalled\n{secret}")
    box.press("Enter")
    page.get_by_role("button", name="Next").press("Enter")
    expect(results).to_have_count(5)
    assert page.url == f"{hub.url}/?pasted=1&page=2&scope=own"
    page.reload()
    expect(results).to_have_count(5)
    page.get_by_role("button", name="Copy link").press("Enter")
    expect(page.get_by_role("link", name="Copied")).to_be_focused()
    other_tab = page.context.new_page()
    other_tab.goto(page.evaluate("navigator.clipboard.readText()"))
    expect(other_tab.get_by_role("searchbox")).to_have_value(re.compile(r"The pump stalled\n<SECRET_\w+>"))
    expect(other_tab.locator(".results > li")).to_have_count(20)
    other_tab.close()

    page.get_by_text("Save…").press("Enter")
    page.get_by_label("Name", exact=True).fill("Pumps")
    accessible(page)
    fits_a_phone(page)
    page.get_by_label("Name", exact=True).press("Enter")
    expect(page.get_by_role("navigation", name="Saved searches")).to_contain_text("Pumps")

    assert "25 results in all" in ehub("search", "--saved", "pumps", "--page", "2").stderr
    assert len(ehub.json("search", "-q", '"pump stalled" framework:autogen scope:own')["results"]) == 1
    link = ehub("searches", "save", "--name", "Valves", "valve", "--release", "1.4").stdout.strip()
    assert "release:1.4" in ehub("searches", "list").stdout
    ehub("searches", "delete", link)
    assert "Valves" not in ehub("searches", "list").stdout
