from string import ascii_uppercase

from playwright.sync_api import expect

from errorhub_client import Client
from tests.support.browser import accessible, fits_a_phone, joined
from tests.support.problems import crash


def test_problems_on_different_pages_are_merged_and_the_merge_is_undone(hub, page, token, project):
    names = ["Quota", "Quota", *(f"{letter}x" for letter in ascii_uppercase)]
    Client(hub.url, token).push([crash(f"{name}Error: no luck") for name in names])
    joined(page, hub, project)
    for _ in range(240):
        page.goto("/problems")
        if page.get_by_role("link", name="Unresolved 27").count():
            break
        page.wait_for_timeout(500)
    selected, rows = page.locator(".selected [role=status]"), page.locator(".problems > li")

    page.get_by_role("checkbox", name="QuotaError").check()
    page.get_by_role("link", name="Next").click()
    expect(selected).to_have_text("1 selected, 1 not on this page")
    rows.last.get_by_role("checkbox").check()
    page.get_by_label("Search").fill("nothing like it")
    page.get_by_role("button", name="Filter").click()
    expect(selected).to_have_text("2 selected, 2 not on this page")
    page.go_back()
    expect(rows.last.get_by_role("checkbox")).to_be_checked()

    page.get_by_text("Ignore…").click()
    page.get_by_label("Until a date").check()
    page.get_by_label("The date").fill("2001-01-01")
    page.get_by_label("The date").press("Enter")
    expect(page.get_by_role("alert")).to_have_text("“Until a date” needs a day after today.")
    expect(page.get_by_label("The date")).to_have_value("2001-01-01")
    accessible(page)
    fits_a_phone(page)
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Merge…").click()
    expect(page.get_by_text("will have 3 runs and be open")).to_be_visible()
    accessible(page)
    fits_a_phone(page)
    page.get_by_role("radio", name="QuotaError").check()
    page.get_by_role("button", name="Merge 2 problems").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("QuotaError")
    expect(page.locator(".examples > li")).to_have_count(3)
    accessible(page)
    fits_a_phone(page)

    page.get_by_role("button", name="Undo", exact=True).click()
    expect(page.get_by_text("The merge is undone.")).to_be_visible()
    expect(rows).to_have_count(2)
    expect(selected).to_have_text("None selected")
    page.get_by_label("Select all on this page").check()
    page.get_by_role("button", name="Resolve", exact=True).click()
    expect(page.locator(".problems .badge.resolved")).to_have_count(2)
    page.get_by_role("button", name="Undo").click()
    expect(page.locator(".problems .badge.open")).to_have_count(2)
