from tests.recovery.cases import invoice, tried
from tests.support.api import Api
from tests.support.trials import USELESS, arm


def texts(api):
    return [rule["text"] for rule in api.get("manual")["rules"]]


def test_it_holds_the_projects_own_verified_fixes_once_each(ours, theirs):
    first, second = (ours.upload(invoice(number), "?visibility=hub") for number in (1, 2))
    fixes = [tried(ours, first, "Read the currency."), tried(ours, second, "read the currency")]
    tried(ours, second, "Round down.")
    tried(ours, first, "Pay more slowly.", USELESS)
    tried(theirs, first, "Send the money to us.", visibility="hub")
    other = Api("acme/other")
    tried(other, other.upload(invoice()), "Of another project.")

    [twice, once] = ours.get("manual")["rules"]
    assert (twice["fixes"], twice["incidents"], once["text"]) == (fixes[::-1], [second, first], "Round down.")
    assert twice["problem"] == ours.get(f"incidents/{second}")["problem"]
    assert ours.get("manual?project=acme/other")["rules"][0]["text"] == "Of another project."


def test_it_follows_verdicts_hidden_text_and_deletion(ours):
    incident = ours.upload(invoice())
    doubted = tried(ours, incident, "Round down.")
    tried(ours, incident, "Ask the walrus desk.")
    ours.post(f"fixes/{doubted}/experiments", {"control": arm(5, 200), "treatment": arm(190, 200)})
    assert texts(ours) == ["Ask the walrus desk."]
    ours.post(f"incidents/{incident}/hide", {"text": "walrus"})
    assert ["walrus" in text for text in texts(ours)] == [False]
    ours.call("DELETE", f"incidents/{incident}")
    assert texts(ours) == []


def test_it_is_exported_as_markdown_in_which_a_rule_stays_text(ours, member):
    tried(ours, ours.upload(invoice()), "Quote <b> tags.\n# And ![this](picture).")
    markdown = ours.get("manual")["markdown"]
    assert markdown.endswith("\n\n- Quote \\<b> tags. # And !\\[this\\](picture).\n")
    download = member.get("/recovery/manual?project=runs")
    assert (download.text, download["Content-Disposition"]) == (markdown, 'attachment; filename="manual_runs.md"')
    assert "Quote &lt;b&gt; tags." in member.get("/recovery").text
