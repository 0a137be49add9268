"""What a project's runs, checks and outcomes add to the suspects, and who may see it."""

import json

import pytest

from apps.core import limits
from apps.diagnosis import training
from apps.diagnosis.models import Locator
from tests.support.api import Api, run_all_jobs
from tests.support.discussions import PLACES
from tests.support.runs import fake_key, report, run

STEPS = [
    {"agent_name": "user", "output": "Where is my parcel?"},
    "Let me see where it is.",
    {"agent_name": "user", "output": "Thanks."},
    "It is on its way.",
]
RULE = {"kind": "answer_lacks", "text": "on its way"}


@pytest.fixture
def shared(ours):
    """An incident that every team sees, and that breaks a check of ours."""
    ours.post("checks", {"rule": RULE})
    incident = ours.upload(run(*STEPS), "?visibility=hub")
    run_all_jobs()
    return f"incidents/{incident}"


def test_a_broken_check_names_the_step_and_gives_the_reason(ours, shared):
    found = ours.get(f"{shared}/suspects")
    top, cause = found["suspects"][0], found["cause"]
    assert (top["position"], top["kind"], top["is_omission"], top["reasons"][0]) == (3, "check", False, cause["text"])
    assert (cause["position"], found["is_unsure"], "on its way" in cause["text"]) == (3, False, True)
    assert (found["suspects"][1]["kind"], found["suspects"][1]["is_omission"]) == (None, False)
    assert ours.get(shared)["suspects"] == found["suspects"]


def test_another_team_gets_what_the_steps_alone_show(theirs, shared):
    found = theirs.get(f"{shared}/suspects")
    assert found == theirs.post("locate", run(*STEPS))
    assert (found["cause"], found["like_runs"], found["nearest_passed_run"]) == (None, 0, None)
    assert theirs.get(shared)["suspects"] == found["suspects"]


def test_a_query_uses_the_tokens_project_or_another_of_its_team(ours, theirs, shared):
    sibling, body = Api(f"{ours.team.slug}/other"), run(*STEPS)
    assert (ours.post("locate", body)["cause"]["kind"], sibling.post("locate", body)["cause"]) == ("check", None)
    body["project"] = str(ours.project)
    assert sibling.post("locate", body)["cause"]["kind"] == "check"
    assert theirs.send("POST", "locate", body).status_code == 404


def test_a_query_is_redacted_before_it_meets_the_checks_unless_it_is_too_large_to_wait_for(ours, monkeypatch):
    ours.post("checks", {"rule": RULE})
    body = run(*STEPS[:3], f"With {fake_key()} it is on its way.")
    found = ours.post("locate", body)
    assert (found["cause"]["kind"], fake_key() in json.dumps(found)) == ("check", False)
    monkeypatch.setattr(limits, "MAX_PREVIEW_KB", 0)
    assert "check" not in [suspect["kind"] for suspect in ours.post("locate", body)["suspects"]]


@pytest.mark.parametrize(
    ("asked", "visibility"),
    [
        ({"method": "memory"}, "team"),
        ({"method": "all_at_once"}, "team"),
        ({"method": "all_at_once", "suspects": False}, "team"),
        ({"method": "all_at_once", "suspects": False, "runs": False}, "hub"),
        ({"method": "rules"}, "hub"),
    ],
)
def test_a_diagnosis_that_draws_on_a_check_stays_in_the_team(ours, theirs, shared, model, asked, visibility):
    model.script = [{"step": 3, "explanation": "It guessed.", "fix": "Look it up."}]
    made = f"diagnoses/{ours.post(f'{shared}/diagnoses', asked)['id']}"
    run_all_jobs()
    assert ours.get(made)["visibility"] == visibility
    assert theirs.send("GET", made).status_code == (404 if visibility == "team" else 200)


def test_only_the_teams_own_model_learns_from_its_checks(ours):
    def models():
        for subject in (ours.team.pk, training.SHARED):
            training.train(subject)
        return [Locator.objects.get(team=team).weights for team in (ours.team, None)]

    for number in range(3):
        ours.upload(run(*STEPS, goal=f"Parcel {number}", report=report(step=3)), "?confirmed=true&visibility=hub")
    own, shared = models()
    ours.post("checks", {"rule": RULE})
    assert [now == before for now, before in zip(models(), (own, shared), strict=True)] == [False, True]


def test_passed_runs_name_the_cause_for_their_team_alone(ours, theirs):
    def booking(number, *tools):
        calls = [
            step
            for tool in tools
            for step in (
                {"event_type": "tool.call", "input": {"tool": tool, "arguments": {"day": "Monday"}}},
                {"event_type": "tool.result", "agent_name": tool, "output": "Fine."},
            )
        ]
        ask = f"Please move my table by the {PLACES[number % 4]} to Monday."
        return run(
            {"agent_name": "user", "output": ask}, *calls, f"Table {number} is moved.", goal=ask, trace_id=f"t{number}"
        )

    ours.ingest([booking(number, "get_table", "move_table") for number in range(2, 16)], "?outcome=passed")
    failed = booking(20, "get_table", "move_table", "cancel_table")
    path = f"incidents/{ours.upload(failed, '?visibility=hub')}/suspects"
    run_all_jobs()
    found = ours.get(path)
    assert (found["suspects"][0]["position"], found["like_runs"] > 0, "Compared" in found["basis"]) == (5, True, True)
    assert ours.get(f"runs/{found['nearest_passed_run']}")["outcome"] == "passed"
    assert ours.post("locate", failed)["cause"] == found["cause"]
    assert theirs.get(path) == theirs.post("locate", failed)
    assert (theirs.get(path)["like_runs"], theirs.get(path)["nearest_passed_run"]) == (0, None)
