from playwright.sync_api import expect

from errorhub_client import Client
from errorhub_client.mcp_server import Tools
from tests.recovery.cases import CAUSE, SAID, invoice
from tests.support.browser import accessible, fits_a_phone, joined
from tests.support.trials import USELESS, WORKS

DIAGNOSED = SAID | {"step": 2, "half": "first", "explanation": CAUSE, "fix": "Mind the currency."}


def test_from_a_failed_run_to_compared_strategies_and_a_manual(ehub, hub, hubs_model, token, project, page):
    hubs_model.script, client = lambda prompt: DIAGNOSED, Client(hub.url, token)
    incident = ehub.push(invoice(diagnosed=False))
    fixes = {fix["strategy"]: fix for fix in ehub.json("recover", incident, "--strategy", "all")}
    assert list(fixes) == ["diagnosis", "reflexion", "critic", "automanual"]
    for strategy, fix in fixes.items():
        client.add_experiment(fix["id"], **(WORKS if strategy in ("diagnosis", "automanual") else USELESS))
    assert "reflexion 1 0 of 1 100% to 100% 0 better, 1 worse" in " ".join(ehub("strategies").stdout.split())
    assert f"- {SAID['rule']}\n" in ehub("manual").stdout
    assert Tools(client).get_manual(k=1)["rules"] == [{"text": SAID["rule"], "verified_on": 1}]

    hubs_model.script = lambda prompt: "I can't help with that." if "first person" in prompt else SAID
    partly = ehub("recover", incident, "--strategy", "reflexion", "--strategy", "critic", code=1)
    assert ("reflexion: The model declined" in partly.stderr, fixes["critic"]["id"] in partly.stdout) == (True, True)

    hubs_model.script = lambda prompt: SAID | {"plan": "I will convert the total."}
    joined(page, hub, project)
    page.goto(f"{hub.url}/incidents/{incident}")
    page.get_by_label("Strategy").select_option("reflexion")
    page.get_by_role("button", name="Have the LLM write a fix").click()
    expect(page.get_by_role("paragraph").filter(has_text="I will convert the total.")).to_be_visible(timeout=60_000)
    page.get_by_role("link", name="How the strategies compare").click()
    expect(page.get_by_role("row", name="CRITIC")).to_contain_text("0 of 1")
    accessible(page)
    fits_a_phone(page)
