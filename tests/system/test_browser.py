import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.people import PASSWORD
from tests.support.runs import report, run

BROWSERS = [
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
]


@pytest.fixture
def page(hub):
    """Fails the test on any console error, and on any request that leaves the hub."""
    program = next(filter(None, map(shutil.which, BROWSERS)), None)
    if program is None and not os.environ.get("CI"):
        pytest.skip("install Chromium or Chrome to run the browser tests")
    problems = []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page(base_url=hub.url)
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("pageerror", problems.append)
        page.on("request", lambda request: request.url.startswith((hub.url, "data:")) or problems.append(request.url))
        yield page
    assert problems == []


def test_from_the_first_link_to_the_guilty_step(hub, page):
    page.goto(re.search(r"administrator at (\S+)", hub.log.read_text())[1])
    page.get_by_label("Email").fill("root@example.com")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_label("Your team").fill("acme")
    page.get_by_role("button", name="Create account").click()
    expect(page.get_by_role("heading", name="No incidents yet")).to_be_visible()

    token = hub.output("token", "acme/runs")
    steps = [*(f"Planning, part {n}." for n in range(30)), "Assume the totals are 12 and 15.", "The answer is 27."]
    cause = report("It fabricated the figures and never opened the spreadsheet.", step=30)
    hub.upload(token, run(*steps, goal="Sum the sales column.", report=cause))
    hub.upload(token, run({"error": "quota exhausted"}, goal="Translate the manual."))

    page.locator("summary", has_text="acme").click()
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Email").fill("root@example.com")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()

    page.get_by_role("searchbox").fill("the agent made up data instead of reading the file")
    page.get_by_role("searchbox").press("Enter")
    expect(page.get_by_role("heading", name="Closest incidents")).to_be_visible()
    page.locator(".results h3 a").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Sum the sales column.")
    guilty = page.locator(".step", has_text="guilty step")
    expect(guilty).not_to_be_in_viewport()
    page.get_by_role("link", name="Step 30 · agent").click()
    expect(guilty).to_be_in_viewport()
    expect(guilty).to_contain_text("Assume the totals")


def test_the_api_docs_load_from_the_hub_alone(page):
    page.goto("/api/docs")
    page.get_by_role("button", name="POST /api/v1/retrieve").first.click()
    expect(page.get_by_text("Find past failures like a text").first).to_be_visible()
