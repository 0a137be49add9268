import re

from playwright.sync_api import expect

from errorhub_client import Client
from tests.support import exports
from tests.support.browser import accessible, as_file, fits_a_phone, joined
from tests.support.causes import KINDS, case
from tests.support.people import PASSWORD
from tests.support.runs import report, run
from tests.support.trials import WORKS


def test_from_the_first_link_and_a_pasted_error_to_the_guilty_step_and_its_fix(hub, page):
    page.goto(re.search(r"administrator at (\S+)", hub.log.read_text())[1])
    page.get_by_label("Email").fill("root@example.com")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_label("Your team").fill("acme")
    page.get_by_role("button", name="Create account").click()
    expect(page.get_by_role("heading", name="No incidents yet")).to_be_visible()
    accessible(page)

    client = Client(hub.url, hub.output("token", "acme/runs"))
    steps = [
        *(f"Planning, part {n}." for n in range(130)),
        "Assume the totals are 12 and 15.",
        {"error": "KeyError: 'q3'"},
    ]
    cause = report("It fabricated the figures and never opened the spreadsheet.", step=130)
    [incident] = client.push(run(*steps, goal="Sum the sales column.", report=cause))["incidents"]
    diff = "".join(f"+ check(column_{n})\n\n" for n in range(30))  # long enough to be folded
    client.add_experiment(client.add_fix(incident, "Open the file first.", diff)["id"], **WORKS)
    client.push(run({"error": "quota exhausted"}, goal="Translate the manual."))

    page.locator("summary", has_text="acme").click()
    page.get_by_role("button", name="Sign out").click()
    page.get_by_label("Email").fill("root@example.com")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()

    page.get_by_role("searchbox").fill("Traceback (most recent call last):\n  File \"sum.py\", line 3\nKeyError: 'q3'")
    page.get_by_role("searchbox").press("Enter")
    page.get_by_role("checkbox", name="Verified").check()
    expect(page.get_by_role("checkbox", name="Verified")).to_be_checked()
    accessible(page)
    assert page.url == f"{hub.url}/?pasted=1&verified_fix=true"
    page.locator(".results h3 a").first.click()
    page.go_back()
    expect(page.get_by_role("searchbox")).to_have_value(re.compile("Traceback"))
    expect(page.get_by_role("checkbox", name="Verified")).to_be_checked()
    page.locator(".results h3 a").first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Sum the sales column.")
    page.get_by_role("link", name="Symptom at step 131").click()
    page.get_by_role("link", name="Jump to the cause").click()
    expect(page.locator(".step.guilty:target")).to_contain_text("Assume the totals")
    expect(page.locator(".step.guilty")).to_be_in_viewport()
    page.keyboard.press("j")
    expect(page.locator(".step:target")).to_contain_text("KeyError")
    accessible(page)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").first.click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == diff


def test_upload_diagnose_confirm_hide_and_share(hub, hubs_model, page, token, project):
    joined(page, hub, project)
    page.get_by_role("link", name="Upload", exact=True).click()
    page.locator("[type=file]").set_input_files(
        as_file("run.json", [*exports.openai(), {"role": "user", "content": "bluebird"}])
    )
    page.get_by_role("link", name=exports.REQUEST).wait_for()
    accessible(page)

    page.get_by_role("link", name="Search", exact=True).click()
    page.locator("[type=file]").set_input_files(as_file("new.json", exports.atif()))
    expect(page.get_by_role("heading", name="Suspects in your trace")).to_be_visible()
    page.get_by_role("link", name=exports.REQUEST).first.click()
    page.go_back()
    expect(page.get_by_role("heading", name="Suspects in your trace")).to_be_visible()
    page.get_by_role("link", name=exports.REQUEST).first.click()
    hubs_model.script = lambda prompt: {"step": 2, "half": "first", "explanation": "It never looked.", "fix": "Look."}
    page.get_by_role("button", name="Run a diagnosis").click()
    expect(page.get_by_text("It never looked.").first).to_be_visible(timeout=120_000)
    page.locator("#step-2").hover()
    page.locator("#step-2").get_by_role("button", name="This is the guilty step").click()
    expect(page.get_by_label("What went wrong at step 2")).to_have_value("It never looked.")
    page.get_by_role("button", name="Confirm step 2").click()
    expect(page.locator(".card.guilty .badge.confirmed")).to_be_visible()
    accessible(page)

    page.get_by_role("link", name="Share…").click()
    page.get_by_text("bluebird").select_text()
    expect(page.get_by_label("Text to hide")).to_have_value("bluebird")
    page.get_by_role("button", name="Hide this text").click()
    expect(page.get_by_text("The text is hidden.")).to_be_visible()
    accessible(page)
    page.get_by_role("button", name="Share with every team").click()
    expect(page.get_by_text("Every team on this hub can see it now.")).to_be_visible()
    outsiders = Client(hub.url, hub.output("token", "outsiders/runs"))
    shared = str(outsiders.bundle(page.url))
    assert ("It never looked." in shared, "bluebird" in shared) == (True, False)
    page.get_by_role("link", name="Sharing…").click()
    page.get_by_role("button", name="Stop sharing").click()
    expect(page.get_by_text("Only your team can see it now.")).to_be_visible()


def test_a_refused_form_keeps_its_text_and_a_reload_makes_no_second_token(hub, page, token, project):
    [incident] = Client(hub.url, token).push(run())["incidents"]
    joined(page, hub, project)
    page.goto(f"/incidents/{incident}")
    page.get_by_text("Propose a fix").click()
    page.get_by_label("In one sentence").fill("Wait longer.")
    page.get_by_label("The change itself").fill("wait " * 60_000)
    page.get_by_role("button", name="Add the fix").click()
    expect(page.get_by_role("alert")).to_contain_text("longer than the limit")
    page.get_by_label("The change itself").fill("timeout = 60")
    page.get_by_role("button", name="Add the fix").click()
    expect(page.locator("article", has_text="Wait longer.")).to_be_in_viewport()

    page.goto("/settings/tokens")
    page.get_by_label("What it is for").fill("nightly")
    page.route("**/static/hub*.js", lambda route: route.fulfill(body="", content_type="text/javascript"))  # not yet run
    page.get_by_role("button", name="Make a token").click()
    expect(page.get_by_text("Copy your token now")).to_be_visible()
    page.reload()
    expect(page.locator("li", has_text="nightly")).to_have_count(1)


def test_a_taxonomy_review(hub, page, token, project, ehub):
    Client(hub.url, token).push([case(kind, number) for kind in KINDS for number in range(6)])
    joined(page, hub, project)
    page.get_by_role("link", name="Taxonomy").click()
    page.get_by_role("button", name="Find new categories").click()
    expect(page.locator(".proposal")).to_have_count(3, timeout=120_000)
    accessible(page)
    page.get_by_role("button", name="Reject").first.click()
    expect(page.locator(".proposal")).to_have_count(2)  # or its reload could overtake the next click
    page.get_by_role("link", name="Rename or merge").first.click()
    page.get_by_label("Name", exact=True).fill("Tall tales")
    page.get_by_role("button", name="Save and accept").click()
    accessible(page)
    page.get_by_role("link", name="Taxonomy").click()
    expect(page.locator(".proposal")).to_have_count(1)
    expect(page.locator(".branch", has_text="Tall tales")).to_contain_text("6")
    page.get_by_role("link", name="Map").click()
    accessible(page)
    fits_a_phone(page)
    page.locator(".map svg a").first.press("ArrowRight")
    expect(page.locator("#pointed")).to_contain_text("Handle the")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Handle the")

    [tall] = [each["id"] for each in ehub.json("categories", "list") if each["name"] == "Tall tales"]
    ehub("categories", "review", tall, "--description", "Ours.")
    assert "Ours." in ehub("categories", "show", tall).stdout
    assert "Wrong tool" in ehub("categories", "set", page.url, "action.wrong_tool").stdout
    for path in (
        "/taxonomy/doubts",
        "/overview",
        "/problems",
        "/settings/members",
        "/settings/projects/runs",
        "/settings/tokens",
    ):
        page.goto(path)
        accessible(page)


def test_the_api_docs_load_from_the_hub_alone(page):
    page.goto("/api/docs")
    page.get_by_placeholder("Filter by tag").fill("retrieve")
    page.get_by_role("button", name="POST /api/v1/retrieve").first.click()
    expect(page.get_by_text("Find past failures like a text").first).to_be_visible()
