import json

from playwright.sync_api import expect

from errorhub_client import Client
from tests.support.browser import accessible, fits_a_phone, joined
from tests.support.cases import result
from tests.support.problems import false_refund

REQUEST = "Please refund me, and write to maria@kestrel.io."


def test_a_case_from_the_command_line(hub, token, ehub):
    incident = ehub.push(false_refund(REQUEST))
    problem = ehub.json("show", incident)["problem"]
    refused = ehub("cases", "add", incident, "--kind", "max_calls", "--limit", "9", code=1)
    assert "add --force" in refused.stderr
    added = ehub("cases", "add", problem).stdout
    assert "It fires on this failed run" in added
    assert "user1@example.com" in added
    case = ehub.json("cases", "add", f"{hub.url}/incidents/{incident}")
    assert case["id"] in added

    name = case["redacted"][0]
    typed = ehub.write("input.txt", f"\ufeffRefund it.\r\nWrite to {name}.\r\n".encode())
    edited = ehub.json("cases", "edit", case["id"], "--input-file", typed, "--stand-in", f"{name[1:-1]}=a@shop.test")
    assert edited["input"] == "Refund it.\nWrite to a@shop.test."
    with Client(hub.url, token) as client:
        test_run = client.add_test_run([result(case, "regressed")], release="1.4")
    assert "Failing since" in ehub("cases").stdout
    assert "1.4: recurred in 4 of 4" in ehub("cases", "show", case["id"]).stdout
    assert "1 regressed" in ehub("cases", "runs", test_run["id"]).stdout
    ehub("cases", "export", "cases.jsonl")
    assert json.loads((ehub.folder / "cases.jsonl").read_text())["input"] == edited["input"]
    ehub("cases", "off", case["id"])
    ehub("cases", "export", "cases.jsonl", code=3)
    assert (ehub.folder / "cases.jsonl").read_text()
    ehub("cases", "delete", case["id"], "--yes")


def test_a_case_is_tried_and_saved_in_the_browser(page, hub, project, ehub):
    incident = ehub.push(false_refund(REQUEST))
    joined(page, hub, project)
    page.goto(f"/incidents/{incident}")
    page.get_by_role("link", name="Make a regression case").click()
    tried = page.locator("#tried")
    expect(tried).to_contain_text("It fires on this failed run")
    accessible(page)
    fits_a_phone(page)
    page.get_by_label("Title").fill("Claims a refund")
    page.get_by_label("Kind").select_option("max_calls")
    page.locator("[name=limit]").fill("9")
    page.get_by_role("button", name="Save the case").click()
    expect(tried).to_contain_text("Save it anyway")
    expect(page.locator(".case-form > .notice")).to_contain_text("does not fire")
    page.get_by_role("button", name="Use this").first.click()
    expect(tried).to_contain_text("It fires on this failed run")
    page.get_by_role("button", name="Save the case").click()
    expect(page.get_by_role("heading", name="Claims a refund")).to_be_visible()
    expect(page.get_by_text("Failed runs it fires on")).to_be_visible()
    accessible(page)
    fits_a_phone(page)
