from playwright.sync_api import expect

from errorhub_client import Client
from tests.support.browser import accessible, as_file, fits_a_phone, joined
from tests.support.pages import traffic
from tests.support.runs import run


def test_from_an_upload_to_the_release_that_fails_and_a_run_that_did_not(hub, page, token, project):
    Client(hub.url, token).push(traffic("passed", 12, days_ago=6, release="v1"))
    joined(page, hub, project)
    page.get_by_role("link", name="Upload", exact=True).click()
    page.get_by_label("Tags, for every run").fill("release:v2")
    page.get_by_label("Tags, for every run").press("Enter")
    page.locator("[type=file]").set_input_files(as_file("runs.json", traffic("failed", 4) + traffic("passed", 2)))
    page.get_by_role("link", name="2 passed", exact=True).wait_for(timeout=120_000)
    expect(page.get_by_role("alert")).to_have_count(0)
    accessible(page)

    page.get_by_role("link", name="Runs", exact=True).click()
    expect(page.get_by_text("v2 fails more often than v1")).to_be_visible()
    page.get_by_text("As a table").click()
    accessible(page)
    fits_a_phone(page)
    page.locator(".chart .column").last.click()
    expect(page.get_by_label("From (UTC)")).to_be_visible()
    expect(page.locator(".runs > li")).to_have_count(6)
    page.get_by_label("Period").select_option("7d")
    page.get_by_role("button", name="Filter").click()
    expect(page.locator(".runs > li")).to_have_count(18)
    page.get_by_label("Outcome").select_option("failed")
    page.get_by_role("button", name="Find").click()
    expect(page).to_have_url("/runs?project=runs&period=7d&outcome=failed#list")

    page.get_by_role("link", name="Find order").first.click()
    page.get_by_text("Add a reason").click()
    page.get_by_label("What should have happened").fill("A date of delivery.")
    page.get_by_role("button", name="Failed").click()
    expect(page.get_by_role("heading", name="What was expected")).to_be_visible()
    accessible(page)
    fits_a_phone(page)
    page.get_by_role("link", name="Its incident").click()
    expect(page.get_by_text("A date of delivery.", exact=True)).to_be_visible()
    page.get_by_text("This did not fail").click()
    page.get_by_role("button", name="Withdraw the incident").click()
    expect(page.get_by_text("Withdrawn on")).to_be_visible()
    accessible(page)
    page.get_by_role("button", name="Take the word back").click()
    expect(page.get_by_role("link", name="Share…")).to_be_visible()


def test_a_review_by_keys(hub, page, token, project):
    client = Client(hub.url, token)
    client.push([run(f"Answer {n}.", goal=f"Task {n}.", trace_id=f"t{n}") | {"outcome": "unknown"} for n in range(3)])
    joined(page, hub, project)
    page.goto("/review")
    title = page.locator("h2 > a[href^='/runs/']")
    first = title.inner_text()

    def press(key, then):
        with page.expect_navigation():
            page.keyboard.press(key)
        expect(page.locator("main")).to_contain_text(then)

    page.get_by_label("Reason").press_sequentially("pfsu")  # typing presses nothing
    page.get_by_label("Reason").press("Escape")
    press("f", f"You failed: {first}")
    accessible(page)
    fits_a_phone(page)
    press("s", "You skipped")
    press("p", "Only the runs that you skipped are left")
    page.go_back()
    expect(page.locator(".badge.passed").first).to_be_visible()
    page.go_forward()
    for said in ("You skipped", "You failed", "3 waiting"):
        press("u", said)
    expect(title).to_have_text(first)
