import json

from playwright.sync_api import expect

from tests.support.browser import accessible, joined
from tests.support.hub import Ehub, eventually
from tests.support.refunds import call, chat

LARGE = call("refund", amount=900)


def push(ehub, sent, outcome):
    return ehub.json("push", "-", "--outcome", outcome, stdin=json.dumps(sent))[0]


def test_a_check_from_the_command_line(ehub):
    push(ehub, chat(LARGE), "failed")
    rule = ("in_range", "--tool", "refund", "--field", "amount", "--at-most", "100")
    assert "amount" in ehub("checks", "tools").stdout
    assert "Step 1: It was 900." in ehub("checks", "try", *rule).stdout
    assert "other is required" in ehub("checks", "add", "before", "--tool", "refund", code=1).stderr
    paid = ("--tool", "refund", "--field", "amount", "--other", "look_up", "--other-field", "cents", "--scale", "100")
    assert (
        "at most the cents from look_up" in ehub("checks", "try", "from_result", *paid, "--relation", "at_most").stdout
    )
    assert "not_before" in ehub("checks", "try", "befor", code=2).stderr
    check = ehub.json("checks", "add", *rule, "--off")["id"]
    assert "at least 0 and at most 100." in ehub("checks", "edit", check, "--at-least", "0").stdout
    assert ehub.json("checks", "try", check)["would_fail"] == 1
    ehub("checks", "on", check)
    assert push(ehub, chat(LARGE, trace_id="live"), "unknown")["incidents"]
    ehub("checks", "off", check)
    assert "off" in ehub("checks").stdout
    ehub("checks", "delete", check)
    assert ehub.json("checks") == []


def test_a_rubric_from_the_command_line(hub, hubs_model, project, token, tmp_path):
    hubs_model.script = [{"outcome": "failed", "step": 1, "reason": "It refunded too much."}]
    ehub = Ehub(hub, hub.personal_token(project, "owner"), tmp_path)
    assert "on, for 100%" in ehub("rubric", "--file", "-", "--share", "1", "--on", stdin="Refund what was paid.").stdout
    push(ehub, chat(LARGE), "unknown")
    eventually(lambda: "1 failed" in ehub("rubric").stdout)
    assert hub.send(token, "GET", "runs")[1]["results"][0]["incident"]


def test_a_check_is_written_tried_and_turned_on_in_the_browser(page, hub, project, ehub):
    push(ehub, chat(LARGE), "passed")
    joined(page, hub, project)
    page.goto("/settings/projects/runs/checks")
    page.get_by_label("What a run must do to pass").fill("A draft.")
    form = page.get_by_role("region", name="New check")
    form.get_by_label("Kind").select_option("matches")
    expect(form.get_by_label("At most", exact=True)).to_be_hidden()
    form.locator("[name=tool]").fill("refund")
    form.locator("[name=field]").fill("amount")
    form.locator("[name=pattern]").fill("(")
    form.get_by_role("button", name="Try on past runs").click()
    expect(form.get_by_role("alert")).to_contain_text("missing )")
    form.get_by_label("Kind").select_option("in_range")
    form.locator("[name=at_most]").fill("100")
    form.locator("[name=at_most]").press("Enter")
    expect(form).to_contain_text("1 known to have passed")
    accessible(page)

    form.get_by_role("button", name="Add and turn on").click()
    check = page.get_by_role("region", name="amount must be at most")
    check.get_by_text("Edit").click()
    check.locator("[name=at_most]").fill("1000")
    check.get_by_role("button", name="Save the check").click()
    expect(check).to_contain_text("at most 1,000.")
    check.get_by_role("link", name="Try on past runs").click()
    expect(check).to_contain_text("would fail none")
    expect(page.get_by_label("What a run must do to pass")).to_have_value("A draft.")
    check.get_by_role("button", name="Turn off").click()
    expect(check.get_by_role("button", name="Turn on")).to_be_visible()
