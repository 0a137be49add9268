from datetime import timedelta

from django.utils import timezone

from tests.support.runs import run
from tests.support.trials import WORKS


def actions(api, query=""):
    return [event["action"] for event in api.listed(f"events{query}")][::-1]


def test_a_problems_life_is_stored_once_for_each_change_of_state(ours, member):
    def recur(trace_id):
        return ours.upload(run({"error": "KeyError: 'q3'"}, trace_id=trace_id))

    incident = recur("1")
    recur("2")
    problem = ours.get(f"incidents/{incident}")["problem"]
    ours.call("PATCH", f"problems/{problem}", {"state": "resolved"})
    ours.upload(run({"error": "KeyError: 'q3'"}, trace_id="old", started_at=str(timezone.now() - timedelta(9))))
    assert actions(ours) == ["problem.opened", "problem.resolved"]
    recur("3")
    recur("4")
    other = ours.get(f"incidents/{ours.upload(run({'error': 'quota exhausted'}, goal='Translate.'))}")["problem"]
    ours.post(f"problems/{problem}/merge", {"problems": [other]})
    life = ["problem.opened", "problem.resolved", "problem.regressed", "problem.opened", "problem.merged"]
    assert actions(ours) == life
    assert [entry.row.action for entry in member.get(f"/problems/{problem}").context["timeline"]] == life[::-1]


def test_a_verdict_and_a_review_are_events_of_the_team_that_made_them(ours, theirs):
    incident = ours.upload(run(), "?visibility=hub")
    fix = theirs.post(f"incidents/{incident}/fixes", {"summary": "Oil it."})["id"]
    for _ in range(2):
        theirs.post(f"fixes/{fix}/experiments", WORKS)
        ours.post(f"incidents/{incident}/diagnoses", {"explanation": "It guessed.", "state": "confirmed"})
    [verdict] = theirs.listed("events")
    assert (verdict["name"], verdict["details"]) == ("Oil it.", {"verdict": "verified", "was": "untested"})
    assert theirs.team.events.values_list("project", "problem").get() == (None, None)
    assert actions(ours, "?subject=diagnosis") == ["diagnosis.confirmed"]
