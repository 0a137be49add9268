"""The administrator's jobs and a team's, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from errorhub_client import Client
from tests.support.browser import accessible, fits_a_phone
from tests.support.hub import Hub, eventually
from tests.support.people import PASSWORD
from tests.support.problems import false_refund
from tests.support.receivers import MailServer, Receiver


@pytest.fixture(scope="module")
def smtp():
    with MailServer() as server:
        yield server


@pytest.fixture(scope="module")
def hub(postgres, smtp):
    with Hub(ERRORHUB_ALERT_HOSTS="127.0.0.1", **smtp.environment) as hub:
        yield hub.start()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def looks_right(page):
    accessible(page)
    fits_a_phone(page)


def join_by(page, link, email):
    page.goto(link)
    page.get_by_label("Email").fill(email)
    page.get_by_label("Password").fill(PASSWORD)


def another_person(page, hub):
    return page.context.browser.new_context(base_url=hub.url).new_page()


def mailed_link(smtp, to, number=0):
    return re.search(r"http\S+/(?:join|reset)/\S+", eventually(lambda: smtp.to(to)[number:])[0].text)[0]


def test_the_administrator_runs_the_hub(page, hub, smtp):
    page.on("dialog", lambda dialog: dialog.accept())
    join_by(page, re.search(r"http\S+/join/\w+", hub.log.read_text())[0], "root@example.com")
    page.get_by_label("Your team").fill("platform")
    press(page, "Create account")
    page.locator(".menu summary").click()
    page.get_by_role("link", name="Administration").click()
    expect(page.get_by_role("list", name="Health")).to_contain_text("GB are free")
    page.get_by_label("Name of the new team").fill("payments")
    page.get_by_label("Its owner's e-mail address").fill("ivy@example.com")
    press(page, "Create the team")
    looks_right(page)

    ivy = another_person(page, hub)
    join_by(ivy, mailed_link(smtp, "ivy@example.com"), "ivy@example.com")
    press(ivy, "Create account")
    page.get_by_role("link", name="payments").click()
    page.get_by_label("Tokens a month").fill("5000")
    press(page, "Save the budget")
    expect(page.get_by_role("status")).to_contain_text("5,000 tokens")
    page.get_by_label("Name, which other teams see").fill("billing")
    press(page, "Rename")
    expect(page.get_by_role("heading", name="The team billing")).to_be_visible()
    press(page, "Join the team")
    expect(page.get_by_role("status")).to_contain_text("You are in billing")
    looks_right(page)

    page.get_by_role("link", name="People").click()
    row = page.get_by_role("listitem").filter(has_text="ivy@example.com")
    press(row, "Make a reset link")
    looks_right(page)
    ivy.goto(page.locator(".command pre").inner_text())
    ivy.get_by_label("Password").fill(f"{PASSWORD} staple")
    press(ivy, "Set the password")
    ivy.get_by_role("link", name="Forgot password").click()
    ivy.get_by_label("Email").fill("ivy@example.com")
    looks_right(ivy)
    press(ivy, "Mail me a link")
    ivy.goto(mailed_link(smtp, "ivy@example.com", 1))
    ivy.get_by_label("Password").fill(PASSWORD)
    looks_right(ivy)
    press(ivy, "Set the password")
    ivy.get_by_label("Email").fill("ivy@example.com")
    ivy.get_by_label("Password").fill(PASSWORD)
    press(ivy, "Sign in")
    ivy.goto("/settings/audit")
    for phrase in ("joined the team as the hub's administrator", "issued a link that resets the password of"):
        expect(ivy.locator("main")).to_contain_text(f"root@example.com {phrase}")

    press(row, "Disable")
    expect(row).to_contain_text("disabled")
    ivy.reload()
    expect(ivy.get_by_role("heading", name="Sign in")).to_be_visible()
    row.get_by_role("link", name="billing").click()
    page.get_by_label("Type billing to go on").fill("billing")
    press(page, "Delete for good")
    expect(page.get_by_role("status")).to_contain_text("billing is being deleted")
    eventually(
        lambda: "billing" not in hub.output("teams") and page.reload() and not page.get_by_text("billing").count()
    )


def test_a_team_sets_up_a_channel_and_works_on_a_problem(page, hub, smtp):
    client = Client(hub.url, hub.output("token", "acme/runs"))
    problem = client.incident(client.push(false_refund())["incidents"][0])["problem"]
    join_by(page, hub.output("invite", "acme", "--role", "owner"), "ana@example.com")
    press(page, "Create account")
    ben = another_person(page, hub)
    join_by(ben, hub.output("invite", "acme"), "ben@example.com")
    press(ben, "Create account")

    with Receiver() as hook:
        page.goto("/problems")
        page.get_by_role("link", name="Be told of new ones").click()
        page.get_by_label("A webhook of your own").check()
        page.get_by_label("Address: it is").fill("hooks")
        press(page, "Add the channel")
        expect(page.get_by_role("alert")).to_contain_text("must be a URL")
        page.get_by_label("Address: it is").fill(hook.url)
        looks_right(page)
        press(page, "Add the channel")
        expect(page.locator(".command pre")).to_contain_text("whsec_")
        page.get_by_label("A problem's rate spikes", exact=True).check()
        page.get_by_label("Environments for “A problem's rate spikes”").fill("production, canary")
        press(page, "Save")
        expect(page.get_by_role("status")).to_contain_text("It is saved")
        press(page, "Send a test")
        expect(page.locator("#deliveries")).to_contain_text("The receiver answered 200.", timeout=30_000)
        expect(page.locator(".command")).to_have_count(0)
        looks_right(page)
    assert [rule["environment"] for rule in next(client.channels())["rules"]] == [None, None, "production", "canary"]

    ben.goto("/settings/mail")
    ben.get_by_label("A problem is assigned to me").uncheck()
    looks_right(ben)
    press(ben, "Save")
    expect(ben.get_by_role("status")).to_contain_text("It is saved")

    page.goto(f"/problems/{problem}")
    page.get_by_label("Add a comment").fill("@ben the bank was down.")
    page.get_by_label("Assignee").select_option("ben@example.com")
    press(page, "Assign")
    expect(page.locator("main")).to_contain_text("assigned the problem")
    press(page, "Comment")  # what was typed has stayed
    expect(page.get_by_role("link", name="1 comment")).to_be_visible()
    page.get_by_text("Link a ticket…").click()
    page.get_by_label("The ticket's link").fill("https://tracker.example.com/7")
    press(page, "Save the link")
    expect(page.get_by_role("link", name="tracker.example.com/7")).to_be_visible()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_text("Copy for a coding agent…").click()
    press(page.locator(".brief"), "Copy")
    assert "issue_refund" in page.evaluate("navigator.clipboard.readText()")
    looks_right(page)

    [mail] = eventually(lambda: smtp.to("ben@example.com"))
    assert ("commented on a problem" in mail.subject, "the bank was down" in mail.text) == (True, True)
    ben.get_by_role("link", name="Mine").click()
    expect(ben.locator(".problems li")).to_contain_text("with ben@example.com")
    looks_right(ben)
