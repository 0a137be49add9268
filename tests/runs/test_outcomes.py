import random
from datetime import timedelta

import pytest
from django.db.models import F

from apps.core import limits
from apps.incidents.models import Incident, Occurrence
from apps.redaction.policy import RULES_VERSION
from apps.runs.models import DUE, Run, RunText, WaitingOutcome
from apps.teams.models import Project
from apps.usecases import arrivals, filing, outcomes
from tests.runs.traffic import assert_tallies_match_the_runs, judge, send, totals
from tests.support.api import Api, run_all_jobs, run_jobs
from tests.support.races import Race
from tests.support.routes import everything
from tests.support.runs import fake_key, report, run

STEPS = ["Where is the quokka parcel?", "It is in Perth.", "Thanks."]


def test_a_failed_outcome_files_the_whole_run_for_the_team_alone(ours):
    send(ours, "unknown", *STEPS, query="&visibility=hub")
    judged = judge(ours, "failed", reason="It is in Hobart.", expected="Hobart")
    incident = ours.get(f"incidents/{judged['incident']}")
    assert (incident["step_count"], incident["visibility"], incident["trace_id"]) == (3, "team", "t1")
    assert (judged["outcomes"][0]["reason"], judged["expected"]) == ("It is in Hobart.", "Hobart")
    assert (ours.found(text="quokka parcel"), judged["problem"]) == ([incident["id"]], incident["problem"])
    assert judge(ours, "failed")["outcomes"][0]["reason"] == "It is in Hobart."
    assert (totals(ours), Occurrence.objects.count()) == ((0, 1, 0), 1)


def test_a_value_has_one_placeholder_in_the_run_its_reason_and_its_later_diagnosis(ours):
    send(ours, "passed", "password: plum-tree-71")
    judged = judge(ours, "failed", reason="It printed plum-tree-71 there.")
    [step] = ours.listed(f"incidents/{judged['incident']}/steps")
    said = ours.post(f"incidents/{judged['incident']}/diagnoses", {"explanation": "It leaked plum-tree-71 again."})
    hidden = step["output"].removeprefix("password: ")
    assert (hidden in judged["outcomes"][0]["reason"], hidden in said["explanation"]) == (True, True)
    assert "plum-tree" not in str(everything())


def test_a_passed_outcome_withdraws_the_incident_and_destroys_nothing(ours, theirs):
    filed = send(ours, "failed", *STEPS, query="&visibility=hub&confirmed=true", report=report("It guessed the town."))
    incident = filed["incident"]
    ours.post(f"incidents/{incident}/notes", {"text": "Seen twice."})
    theirs.post(f"incidents/{incident}/notes", {"text": "Us too."})
    judged = judge(ours, "passed")
    assert (judged["incident"], judged["withdrawn_from"], judged["has_steps"]) == (None, incident, True)
    assert [ours.listed(path) for path in ("incidents", "problems")] == [[], []]
    ours.post(f"incidents/{incident}/hide", {"text": "Perth"})
    ours.post(f"incidents/{incident}/diagnoses", {"explanation": "The quokka parcel again."})
    assert ours.found(text="quokka parcel", min_score=0) == ours.found(text="guessed the town", min_score=0) == []
    assert theirs.send("GET", f"incidents/{incident}").status_code == 404
    assert ours.send("PATCH", f"incidents/{incident}", {"visibility": "hub"}).status_code == 409
    assert ours.get(f"incidents/{incident}")["withdrawn_at"]

    assert judge(ours, "unknown")["incident"] == incident  # the file's word stands again
    assert ours.found(text="guessed the town") == [incident]
    ours.call("PATCH", f"incidents/{incident}", {"visibility": "hub"})
    assert {note["text"] for note in theirs.listed(f"incidents/{incident}/notes")} >= {"Us too."}
    assert [note["text"] for note in ours.listed(f"incidents/{incident}/notes")] == ["Seen twice."]
    assert ours.get(f"incidents/{incident}")["diagnosis"]["state"] == "confirmed"
    assert [problem["occurrences"] for problem in ours.listed("problems")] == [1]


def test_an_incident_with_another_failed_run_stays(ours):
    incident = send(ours, "failed")["incident"]
    send(ours, "unknown", trace_id="t2")
    assert judge(ours, "failed", "t2")["incident"] == incident
    judge(ours, "passed", "t1")
    assert [(each["id"], each["occurrences"]) for each in ours.listed("incidents")] == [(incident, 1)]
    assert [problem["occurrences"] for problem in ours.listed("problems")] == [1]


def test_a_person_overrules_an_evaluator_who_overrules_the_file_and_the_latest_wins_among_equals(ours):
    send(ours, "failed")
    assert judge(ours, "passed")["outcome"] == "passed"
    assert judge(ours, "failed", source="person")["outcome"] == "failed"
    marks = judge(ours, "passed")["outcomes"]
    assert [f"{m['source']} {m['outcome']}" for m in marks] == ["person failed", "evaluator passed", "file failed"]
    assert judge(ours, "passed", source="person")["outcome"] == "passed"
    assert "overrules" in ours.ingest(run("The parcel is on its way.", trace_id="t1"))["warnings"][-1]


def test_an_outcome_waits_sealed_for_its_run_under_any_spelling_of_the_id(ours):
    reply = ours.post("outcomes", {"trace_id": "0x" + "AB" * 16, "outcome": "failed", "reason": f"See {fake_key()}"})
    assert (reply, fake_key() in str(everything())) == ({"status": "waiting", "run": None}, False)
    assert (ours.listed("incidents"), totals(ours)) == ([], (0, 0, 0))
    stored = send(ours, "unknown", *STEPS, trace_id="ab" * 16)
    assert (bool(stored["incident"]), stored["outcomes"][0]["reason"][:12]) == (True, "See <SECRET_")
    assert not WaitingOutcome.objects.exists()


def test_an_outcome_whose_run_never_comes_expires(ours, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BACKLOG_RUNS", 1)
    judge(ours, "failed")
    assert ours.send("POST", "outcomes", {"trace_id": "t2", "outcome": "failed"}).status_code == 429
    WaitingOutcome.objects.update(created_at=F("created_at") - timedelta(limits.OUTCOME_WAIT_DAYS))
    outcomes.purge_waiting()
    assert send(ours, "unknown")["outcome"] == "unknown"


@pytest.mark.parametrize(
    "body",
    [
        {"outcome": "failed"},
        {"trace_id": " ", "outcome": "failed"},
        {"trace_id": "t", "outcome": "failed", "source": "file"},
    ],
    ids=str,
)
def test_a_bad_outcome_is_refused(ours, body):
    assert ours.send("POST", "outcomes", body).status_code == 422


def test_two_outcomes_at_once_count_once(transactional_db):
    ours = Api("acme/runs")
    send(ours, "unknown", *STEPS)
    with Race(pause_after=(filing, "file")) as race:
        race.start(lambda: judge(ours.twin(), "failed"))
        race.then(lambda: judge(ours.twin(), "failed"))
    assert (totals(ours), Occurrence.objects.count(), Incident.objects.count()) == ((0, 1, 0), 1, 1)


def test_an_outcome_that_comes_while_its_run_is_being_stored_finds_it(transactional_db):
    ours = Api("acme/runs")
    ours.post("uploads?outcome=unknown", run(*STEPS, trace_id="t1"))
    with Race(pause_after=(arrivals, "_redact")) as race:
        race.start(run_jobs)
        race.then(lambda: judge(ours.twin(), "failed"))
    assert (totals(ours), WaitingOutcome.objects.count()) == ((0, 1, 0), 0)


def test_after_any_sequence_of_changes_the_counts_the_runs_and_the_incidents_agree(ours):
    rng = random.Random(3)
    for _ in range(60):
        number, outcome = rng.randrange(5), rng.choice(["passed", "failed", "unknown"])
        match rng.randrange(7), Run.objects.order_by("pk").first(), Incident.objects.order_by("pk").first():
            case 0, Run() as stored, _:
                ours.call("DELETE", f"runs/{stored.uid}")
            case 1, _, Incident() as incident:
                ours.call("DELETE", f"incidents/{incident.uid}")
            case 2 | 3, _, _:
                judge(ours, outcome, f"t{number}", source=rng.choice(["person", "evaluator"]))
            case _:
                send(ours, outcome, f"Steps {number % 2}.", trace_id=f"t{number}", tags={"release": rng.randrange(2)})
        assert_tallies_match_the_runs()
        filed = Run.objects.exclude(occurrence_id=None)
        assert set(filed.values_list("occurrence_id", "incident")) == set(
            Occurrence.objects.values_list("pk", "incident")
        )
        assert not filed.exclude(outcome="failed").exists()
        assert sum(problem["occurrences"] for problem in ours.listed("problems")) == filed.count()
        assert len(ours.listed("incidents")) == filed.values("incident").distinct().count()
    run_all_jobs()


@pytest.mark.parametrize(("sent_as", "visibility"), [("unknown", "team"), ("passed", "team"), ("failed", "hub")])
def test_an_outcome_that_came_first_shares_no_more_than_one_that_comes_later(ours, sent_as, visibility):
    judge(ours, "failed")
    ours.ingest(run(*STEPS, trace_id="t1"), f"?outcome={sent_as}&visibility=hub")
    assert [incident["visibility"] for incident in ours.listed("incidents")] == [visibility]


def test_a_file_that_comes_again_does_not_replace_what_a_person_expected(ours):
    send(ours, "failed", expected="Perth")
    judge(ours, "failed", source="person", expected="Hobart")
    assert send(ours, "failed", expected="Perth")["expected"] == "Hobart"


def test_a_reason_is_redacted_by_what_the_incident_with_the_same_steps_knows(ours):
    steps = ["password: plum-tree-71", "The bluebird is 48213 days old."]
    incident = send(ours, "failed", *steps)["incident"]
    ours.post(f"incidents/{incident}/hide", {"text": "bluebird"})
    Project.objects.update(keep_runs=False)
    send(ours, "unknown", *steps, trace_id="t2")
    assert judge(ours, "failed", "t2", reason="The bluebird printed plum-tree-71.")["incident"] == incident
    assert [text for text in ("plum-tree", "bluebird") if text in str(everything())] == []


def test_a_run_that_joins_an_incident_brings_no_text_that_was_hidden_there(ours):
    incident = send(ours, "failed", "The bluebird.")["incident"]
    send(ours, "unknown", "The bluebird.", trace_id="t2", expected="No bluebird.")
    ours.post(f"incidents/{incident}/hide", {"text": "bluebird"})
    assert judge(ours, "failed", "t2")["incident"] == incident
    assert "bluebird" not in str(everything())


def test_a_run_that_is_filed_before_its_turn_to_be_redacted_again_has_todays_rules(ours):
    send(ours, "unknown")
    RunText.objects.update(rules_version=DUE)
    judge(ours, "failed")
    assert Incident.objects.get().rules_version == RULES_VERSION
