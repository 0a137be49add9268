import subprocess
import sys

from playwright.sync_api import expect

from errorhub_client import Client
from tests.support.browser import accessible, as_file, fits_a_phone, joined
from tests.support.runs import run


def paid(amount, steps=0):
    call = {"event_type": "tool.call", "input": {"tool": "pay", "arguments": {"amount": amount}}}
    result = {"agent_name": "pay", "event_type": "tool.result", "error": "ValueError: no such amount"}
    return run(*(f"Thinking, part {n}." for n in range(steps)), call, result, goal="Pay the bill.")


def test_a_long_run_is_read_blamed_and_edited_and_nothing_typed_is_lost(hub, page, token, project, ehub):
    client = Client(hub.url, token)
    [incident], [passed] = client.push(paid(-50, 120))["incidents"], client.push(paid(50), outcome="passed")["run_ids"]
    joined(page, hub, project)
    page.goto(f"/incidents/{incident}")
    note = page.get_by_placeholder("Leave a note")
    note.fill("Seen twise.")
    page.get_by_label("Text to hide").fill("bluebird")
    page.locator("h1").click()
    page.keyboard.press("g")
    page.keyboard.type("121\n")
    expect(page.locator(".step:target")).to_contain_text("no such amount")
    expect(note).to_have_value("Seen twise.")
    assert "bluebird" not in page.evaluate("JSON.stringify(sessionStorage)")
    page.keyboard.press("/")
    page.keyboard.type("amount\n")
    expect(page.locator(".step")).to_have_count(2)

    page.locator("#step-121").get_by_role("button", name="This is the guilty step").press("Enter")
    why = page.get_by_label("What went wrong at step 121")
    expect(why).to_be_focused()
    why.fill("It paid a negative sum.")
    accessible(page)
    fits_a_phone(page)
    page.get_by_role("button", name="Confirm step 121").press("Enter")
    expect(page.locator(".card.guilty").first).to_contain_text("It paid a negative sum.")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("The cause is as it was before.")).to_be_visible()

    page.get_by_text("Propose a fix").click()
    page.get_by_label("In one sentence").fill(" ")
    page.get_by_role("button", name="Add the fix").click()
    expect(page.get_by_role("alert")).to_have_text("“In one sentence” is required.")
    expect(page.get_by_label("In one sentence")).to_be_focused()
    page.get_by_role("button", name="Add the note").click()
    page.locator(".note summary", has_text="Edit").click()
    page.get_by_label("Your note").fill("Seen twice.")
    page.locator(".note").get_by_role("button", name="Save").click()
    expect(page.locator(".note")).to_contain_text("1 earlier version")
    expect(note).to_have_value("")

    page.get_by_role("link", name="Compare…").click()
    accessible(page)
    page.get_by_role("link", name="Compare", exact=True).first.click()
    expect(page.locator(".card.guilty mark")).to_have_text(["-50", "50"])
    accessible(page)
    fits_a_phone(page)

    assert "is called with other arguments" in ehub("compare", incident, passed).stdout
    assert [step["position"] for step in ehub.json("show", incident, "--only", "errors")["steps"]] == [121]
    fix = client.add_fix(incident, "Chekc.")["id"]
    ehub("edit", "fix", fix, "Check.")
    assert "Chekc." in ehub("edit", "fix", fix).stdout


def test_an_empty_project_notices_the_run_that_its_own_snippet_sends(hub, page, token, project):
    joined(page, hub, project)
    page.goto("/runs")
    expect(page.get_by_text("Waiting for the first run")).to_be_visible()
    accessible(page)
    fits_a_phone(page)
    snippet = page.locator("#python-client").text_content()
    subprocess.run([sys.executable, "-c", snippet], env=hub.environment | {"TOKEN": token}, check=True)
    expect(page.get_by_text("The first run has arrived.")).to_be_visible(timeout=60_000)

    page.goto("/uploads")
    page.locator("[type=file]").set_input_files([as_file("é.json", paid(1)), as_file("list.json", [1, 2])])
    expect(page.get_by_text("2 of 2 files sent; 1 refused.")).to_be_visible()
    expect(page.locator("#list li", has_text="é.json")).to_contain_text("A new incident", timeout=60_000)
    expect(page.locator("#list li", has_text="list.json")).to_contain_text("refused")
    accessible(page)
    fits_a_phone(page)
