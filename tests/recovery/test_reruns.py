"""A proposal that learns from a trial in which the last one failed."""

import json

import jsonschema
import pytest

from tests.recovery.cases import CAUSE, SAID, finish, invoice, recover
from tests.support.api import run_all_jobs
from tests.support.runs import fake_key, run
from tests.support.trials import arm

FIRST = "Mind the currency."
FOUND = {"cause": "It converted at last year's rate.", "step": 1, "followed": True}
POOR = {"control": arm(4, 5), "treatment": arm(3, 5), "attempt": True}


def kept(api, incident, *steps, side="treatment"):
    fix = api.post(f"incidents/{incident}/fixes", {"summary": FIRST})["id"]
    experiment = api.post(f"fixes/{fix}/experiments", POOR)["id"]
    trace = run("I see yen.", "I use the old rate.", *steps, {"error": "Error: overdrawn"})
    branch = api.post(f"experiments/{experiment}/branches?arm={side}&index=0", trace)["id"]
    run_all_jobs()
    return branch


def ask(api, incident, rerun, strategy="diagnosis"):
    return api.send("POST", f"incidents/{incident}/recoveries", {"strategy": strategy, "rerun": rerun})


def test_the_rerun_is_diagnosed_and_the_directive_is_written_from_that(ours, theirs, model):
    model.script, incident = [FOUND, SAID], ours.upload(invoice())
    before = [ours.get("rates"), ours.listed("problems"), ours.listed("runs")]
    fix = finish(ours, ask(ours, incident, kept(ours, incident)).json()["id"])["fix"]

    diagnosing, directing = model.requests
    assert all(words in diagnosing for words in ("I use the old rate.", FIRST, CAUSE))
    assert all(words in directing for words in ("I use the old rate.", FOUND["cause"], f'"tried": "{FIRST}"'))
    assert "I take that for dollars." not in diagnosing + directing
    jsonschema.validate(FOUND, model.bodies[0]["response_format"]["json_schema"]["schema"])
    assert fix["change"]["rerun"] == {"cause": FOUND["cause"], "guilty_step": 1, "followed_directive": True}
    assert (fix["change"]["at_step"], theirs.send("GET", f"fixes/{fix['id']}").status_code) == (2, 404)
    assert ours.get("rates") == before[0]
    assert [len(ours.listed("problems")), len(ours.listed("runs"))] == [len(before[1]), len(before[2])]


@pytest.mark.parametrize("strategy", ["reflexion", "critic", "automanual"])
def test_a_baseline_reads_the_rerun_and_still_no_diagnosis(ours, model, strategy):
    incident = ours.upload(invoice())
    assert finish(ours, ask(ours, incident, kept(ours, incident), strategy).json()["id"])["status"] == "ready"
    assert [words in model.requests[0] for words in ("I use the old rate.", FIRST, CAUSE)] == [True, True, False]


def test_an_attempt_that_was_given_up_is_named_even_without_its_trace(ours, model):
    incident = ours.upload(invoice())
    kept(ours, incident)
    recover(ours, incident, "diagnosis")
    assert json.dumps({"tried": FIRST, "verdict": "inconclusive"}) in model.requests[0]


def test_the_model_reads_the_rerun_redacted_and_with_text_hidden_since(ours, model):
    model.script, incident = [FOUND, SAID], ours.upload(invoice())
    asked = ask(ours, incident, kept(ours, incident, f"My key is {fake_key()}.", "It is project bluefinch.")).json()
    ours.post(f"incidents/{incident}/hide", {"text": "bluefinch"})
    assert finish(ours, asked["id"])["status"] == "ready"
    assert [words in "".join(model.requests) for words in ("My key is", fake_key(), "bluefinch")] == [
        True,
        False,
        False,
    ]


def test_only_the_teams_own_treatment_trial_of_this_incident_will_do(ours, theirs, model):
    incident, other = ours.upload(invoice(), "?visibility=hub"), ours.upload(invoice(8))
    wrong = [kept(theirs, incident), kept(ours, other), kept(ours, incident, side="control"), "nothing", ""]
    assert [ask(ours, incident, rerun).status_code for rerun in wrong] == [422] * 5


def test_a_rerun_that_is_deleted_meanwhile_ends_it(ours, model):
    incident = ours.upload(invoice())
    asked = ask(ours, incident, branch := kept(ours, incident)).json()["id"]
    assert ask(ours, incident, branch).json()["id"] == asked != ask(ours, incident, None).json()["id"]
    ours.call("DELETE", f"branches/{branch}")
    assert "deleted meanwhile" in finish(ours, asked)["error"]


@pytest.mark.parametrize("fault", [{"step": 3}, {"step": True}, {"followed": "maybe"}])
def test_a_diagnosis_of_a_step_that_the_rerun_lacks_is_refused(ours, model, fault):
    model.script, incident = [FOUND | fault], ours.upload(invoice())
    made = finish(ours, ask(ours, incident, kept(ours, incident)).json()["id"])
    assert (made["fix"], f'"{next(iter(fault))}" must be' in made["error"]) == (None, True)
