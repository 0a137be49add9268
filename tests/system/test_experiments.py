from playwright.sync_api import expect

from errorhub_client import Client
from tests.support.browser import accessible, fits_a_phone, joined
from tests.support.runs import run


def test_ehub_enters_lists_and_withdraws_experiments(ehub):
    fix = ehub.json("fix", ehub.push(run("a", "b")), "Read the currency.")["id"]
    assert "no experiments" in ehub("experiments", fix, code=3).stderr
    assert "cannot come back 16" in ehub("experiments", "add", fix, "--control", "16/15", code=2).stderr
    fixed = ("--control", "10/15", "--treatment", "0/15", "--passed", "5", "15", "--crashed", "0", "1")
    found = ehub.json("experiments", "add", fix, *fixed)["assessment"]
    assert (found["verdict"], found["control"]["detours"], found["treatment"]["crashed"]) == ("verified", 0, 1)

    reverted = ("--control", "13/15", "--treatment", "10/15", "--release", "1.5\x1b[2J", "--commit", "9fceb02d" * 5)
    said = ehub("experiments", "add", fix, *reverted, code=3).stdout
    lost = ehub.json("experiments", fix)[-1]
    assert f"no longer verified since {lost['created_at'][:10]}" in said
    assert "commit 9fceb02d9fce)" in said
    assert "only a new one can verify it" in ehub("experiments", "withdraw", lost["id"], "Wrong branch.").stdout
    listed = ehub("experiments", fix).stdout
    assert all(words in listed for words in ("13/15 failed", "lost here", "Withdrawn: Wrong branch."))
    assert "\x1b" not in said + listed


def test_a_browser_enters_and_withdraws_an_experiment_and_loses_nothing_typed(hub, page, project, token):
    client = Client(hub.url, token)
    [incident] = client.push(run("a", "b"))["incidents"]
    fix = client.add_fix(incident, "Read the currency.")["id"]
    joined(page, hub, project)
    page.goto(f"/incidents/{incident}")
    card = page.locator(f"#fix-{fix}")
    card.get_by_text("Enter an experiment").click()
    for label, count in [("Unchanged", "16"), ("With the fix", "0")]:
        card.get_by_label(f"{label}: trials").fill("15")
        card.get_by_label(f"{label}: failure came back").fill(count)
    card.get_by_label("Commit").fill("9fceb02")
    card.get_by_role("button", name="Record the experiment").click()
    expect(card.get_by_role("alert")).to_contain_text("came back in 16 trials")
    accessible(page)
    fits_a_phone(page)
    card.get_by_label("Unchanged: failure came back").fill("10")
    card.get_by_role("button", name="Record the experiment").dblclick()
    expect(card.locator(".experiments > li")).to_contain_text(["commit 9fceb02"])
    assert client.fix(fix)["assessment"]["experiments"] == 1

    card.get_by_text("Withdraw…").click()
    card.get_by_label("What was wrong with it").fill("It ran on another agent.")
    card.get_by_role("button", name="Withdraw the experiment").click()
    expect(card.locator(".withdrawn")).to_contain_text("It ran on another agent.")
    expect(card.locator(".badge.untested")).to_be_visible()
