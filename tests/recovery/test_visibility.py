import pytest

from apps.jobs import runner
from apps.jobs.models import Lane
from apps.recovery.models import Recovery
from tests.recovery.cases import SAID, finish, invoice, recover, start, tried
from tests.support.api import Api, run_all_jobs
from tests.support.trials import USELESS

STRATEGIES = ["diagnosis", "reflexion", "critic", "automanual"]


def test_nothing_private_reaches_another_teams_prompt(ours, theirs, model):
    tried(ours, ours.upload(invoice(1)), "A zebra rule of a private incident.")
    tried(ours, ours.upload(invoice(2), "?visibility=hub"), "A zebra rule that is shared, but in our manual.")
    incident = ours.upload(invoice() | {"expected": "A zebra."}, "?visibility=hub")
    tried(ours, incident, "A zebra thought.", USELESS, strategy="reflexion", visibility="team")
    ours.post(f"incidents/{incident}/diagnoses", {"explanation": "A zebra.", "position": 0, "visibility": "team"})
    tried(theirs, theirs.upload(invoice(3)), "Their own rule.")

    made = [recover(theirs, incident, strategy) for strategy in STRATEGIES]
    assert [recovery["fix"]["visibility"] for recovery in made] == ["team"] * 4
    assert ("zebra" in "".join(model.requests), "Their own rule." in model.requests[-1]) == (False, True)
    assert ours.listed(f"incidents/{incident}/recoveries") == []
    assert ours.send("GET", f"recoveries/{made[0]['id']}").status_code == 404
    for route in ("manual", "strategies"):
        assert theirs.send("GET", f"{route}?project=acme/runs").status_code == 404
    assert sum(row["fixes"] for row in theirs.get(f"strategies?incident={incident}")["results"]) == 4


@pytest.mark.parametrize("strategy", ["diagnosis", "reflexion", "automanual"])
def test_a_fix_that_drew_on_something_private_is_private(ours, theirs, model, strategy):
    incident = ours.upload(invoice(), "?visibility=hub")
    tried(ours, ours.upload(invoice(1)), "A private rule.")
    tried(ours, incident, "A private thought.", USELESS, strategy="reflexion", visibility="team")
    assert recover(ours, incident, strategy)["fix"]["visibility"] == "team"
    assert ("A private" in model.requests[0], theirs.listed(f"incidents/{incident}/fixes")) == (True, [])


def test_unsharing_a_diagnosis_takes_its_directive_along(ours, model):
    incident = ours.upload(invoice(), "?visibility=hub")
    fix = recover(ours, incident, "diagnosis")["fix"]["id"]
    ours.call("PATCH", f"diagnoses/{ours.get(f'incidents/{incident}')['diagnosis']['id']}", {"visibility": "team"})
    assert ours.get(f"fixes/{fix}")["visibility"] == "team"


def test_unsharing_or_hiding_stops_another_teams_recovery(ours, theirs, model):
    unshared, hidden = (ours.upload(invoice(number), "?visibility=hub") for number in (1, 2))
    first, second = (start(theirs, incident, "reflexion") for incident in (unshared, hidden))
    ours.call("PATCH", f"incidents/{unshared}", {"visibility": "team"})
    ours.post(f"incidents/{hidden}/hide", {"text": "overdrawn"})
    assert ("hidden meanwhile" in finish(theirs, second)["error"], model.requests) == (True, [])
    assert theirs.send("GET", f"recoveries/{first}").status_code == 404


def test_a_rule_that_is_deleted_after_the_model_read_it_is_not_copied(ours, model):
    tried(ours, ours.upload(invoice(1)), "The older rule.")
    newer = tried(ours, ours.upload(invoice(2)), "The newer rule.")
    model.script, asked = [SAID | {"applies": [1]}], start(ours, ours.upload(invoice()), "automanual")
    while not model.requests:
        assert runner.run_next(Lane.LLM)
    ours.call("DELETE", f"fixes/{newer}")
    assert '{"number": 1, "rule": "The newer rule."}' in model.requests[0]
    assert finish(ours, asked)["fix"]["change"]["rules"] == [SAID["rule"]]


def test_a_recovery_goes_with_its_fix_or_its_incident(ours, model):
    incident = ours.upload(invoice())
    ours.call("DELETE", f"fixes/{recover(ours, incident, 'critic')['fix']['id']}")
    start(ours, incident, "reflexion")
    assert Recovery.objects.count() == 1
    ours.call("DELETE", f"incidents/{incident}")
    run_all_jobs()
    assert (Recovery.objects.count(), len(model.requests)) == (0, 2)


def test_a_token_keeps_to_its_project(ours, model):
    refused = Api("acme/other").send("POST", f"incidents/{ours.upload(invoice())}/recoveries", {})
    assert refused.status_code == 403
