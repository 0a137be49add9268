"""What becomes of a case when its incident, its problem, its project or its team changes."""

from datetime import timedelta

import pytest
from django.utils import timezone

from apps.incidents.models import Incident, Occurrence
from apps.regression import drafting
from apps.regression.models import Case, Result
from apps.teams.models import Project
from apps.usecases import retention
from apps.usecases.projects import delete_project
from tests.support.api import Api, run_all_jobs
from tests.support.cases import LOOK_FIRST, add_case, refund, refusal, report
from tests.support.problems import crash, problem_of
from tests.support.races import Race
from tests.support.routes import everything


def now(api, case):
    return api.get(f"cases/{case['id']}")


def latest_event(api):
    return api.listed("events?subject=case")[0]["action"]


@pytest.mark.parametrize("what", ["incident", "run"])
def test_what_a_person_deletes_leaves_the_case_which_then_asks_to_be_edited(ours, what):
    case = add_case(
        ours, "Refund the zebrafish.", title="zebrafish", rule={"kind": "answer_holds", "text": "zebrafish"}
    )
    [run] = ours.listed("runs")
    ours.call("DELETE", f"incidents/{case['incident']}" if what == "incident" else f"runs/{run['id']}")
    left = now(ours, case)
    assert "zebrafish" not in str(everything())
    assert (left["on"], left["incident"], left["input"], latest_event(ours)) == (True, None, "", "case.emptied")
    assert "Its incident was deleted" in left["cannot_run"]
    assert ours.send("GET", f"cases/{case['id']}/trial").status_code == 410
    half = {"input": "Refund it.", "rule": left["rule"] | {"kind": "answer_lacks"}}
    assert "Edit the check" in ours.call("PATCH", f"cases/{case['id']}", half)["cannot_run"]
    mended = ours.call("PATCH", f"cases/{case['id']}", {"input": "Refund it.", "rule": LOOK_FIRST})
    assert mended["cannot_run"] is None


def test_a_case_outlives_an_incident_that_expires(ours):
    case = add_case(ours, "I am Maria Lopez. Refund my order.")
    for model in (Incident, Occurrence):
        model.objects.update(created_at=timezone.now() - timedelta(9))
    sibling = ours.upload(refund())
    Project.objects.update(retention_days=7)
    retention.queue_expired()
    run_all_jobs()
    assert [incident["id"] for incident in ours.listed("incidents")] == [sibling]
    assert (now(ours, case), latest_event(ours)) == (case | {"incident": None}, "case.detached")
    assert [each["id"] for each in ours.listed(f"cases?problem={case['problem']}")] == [case["id"]]
    given = {"stand_ins": {case["redacted"][0]: "lopez"}}
    assert "was hidden" in refusal(ours, "PATCH", f"cases/{case['id']}", given)


def test_a_withdrawn_incident_keeps_its_case_and_gets_no_new_one(ours, member):
    case = add_case(ours)
    ours.post("outcomes", {"run": ours.listed("runs")[0]["id"], "outcome": "passed"})
    assert now(ours, case) == case | {"problem": None}
    assert "Its incident was withdrawn" in member.get(case["url"]).text
    assert "withdrawn" in refusal(ours, "POST", "cases", {"incident": case["incident"], "another": True}, 409)


def test_a_case_follows_its_incident_through_merges_and_splits(ours):
    case, other = add_case(ours), problem_of(ours, crash())
    ours.post(f"problems/{other}/merge", {"problems": [case["problem"]]})
    assert now(ours, case)["problem"] == other
    assert ours.post("cases", {"problem": case["problem"]})["id"] == case["id"]
    ours.post(f"problems/{other}/split", {"incidents": [case["incident"]]})
    moved = ours.get(f"incidents/{case['incident']}")["problem"]
    assert now(ours, case)["problem"] == moved != other
    assert [len(ours.listed(f"cases?problem={problem}")) for problem in (moved, other)] == [1, 0]


@pytest.mark.parametrize("what", ["project", "team"])
def test_cases_and_results_go_with_their_project_or_team(ours, theirs, what):
    for api in (ours, theirs):
        report(api, add_case(api), "regressed")
    if what == "team":
        retention.delete_team(ours.actor)
    else:
        neighbour, [case] = Api("acme/other"), ours.listed("cases")
        delete_project(ours.actor, ours.project)
        assert neighbour.send("GET", f"cases/{case['id']}").status_code == 404
        run_all_jobs()
    assert [case.team for case in Case.objects.all()] == [theirs.team]
    assert Result.objects.count() == 1


def test_two_posts_at_once_make_one_case(transactional_db):
    ours = Api("acme/runs")
    new, twin = {"incident": ours.upload(refund()), "rule": LOOK_FIRST}, ours.twin()
    with Race((drafting, "require_within_limit")) as race:
        race.start(lambda: ours.post("cases", new))
        race.then(lambda: twin.post("cases", new))
    assert [case["id"] for case in race.results] == [Case.objects.get().uid] * 2
