from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection

from apps.contrast import baseline, explaining
from apps.incidents.groups import Fingerprint, Placement, Problem, Recurrence
from apps.incidents.shapes import Trajectory
from apps.usecases.upgrades import catch_up
from tests.support.api import Api, run_all_jobs, run_jobs
from tests.support.problems import REQUESTS, change, counts, crash, false_refund, problem_of, state_of, talk, tracking
from tests.support.refunds import call
from tests.support.runs import report, run

PAIRS = {
    "one exception with other numbers": (crash(), crash(), True),
    "another key": (crash(), crash("KeyError: 'name' in row {}"), False),
    "another status": (crash("APIError: it answered 503"), crash("APIError: it answered 401"), False),
    "out of turns in two frameworks": (
        crash("MaxTurnsExceeded: Max turns (10) exceeded", framework="one"),
        crash("MaxTurnsExceeded: Max turns (25) exceeded", framework="other"),
        True,
    ),
    "one fault behind two requests": (false_refund(REQUESTS[0]), false_refund(REQUESTS[1]), True),
    "two faults behind one request": (false_refund(), crash(goal=REQUESTS[0]), False),
}


@pytest.mark.parametrize("pair", PAIRS)
def test_runs_are_grouped_by_what_went_wrong(ours, pair):
    first, second, same = PAIRS[pair]
    assert (problem_of(ours, first) == problem_of(ours, second)) is same


def test_a_title_says_what_fails_with_no_history(ours):
    seen = ours.get(f"problems/{problem_of(ours, false_refund())}")
    assert (seen["kind"], seen["title_source"]) == ("false_success", "hub")
    assert "`issue_refund`" in seen["title"]
    assert "lamp" not in seen["title"]


def test_problems_stay_within_their_project_and_team(ours, theirs):
    incident = ours.upload(crash(), "?visibility=hub")
    problem = ours.get(f"incidents/{incident}")["problem"]
    assert len({problem, problem_of(Api("acme/other"), crash()), problem_of(theirs, crash())}) == 3
    assert theirs.get(f"incidents/{incident}")["problem"] is None
    assert theirs.send("GET", f"problems/{problem}").status_code == 404
    assert theirs.listed(f"incidents?problem={problem}") == []


def send_passed(api, runs, outcome="passed"):
    api.ingest(runs, f"?outcome={outcome}")
    run_all_jobs()


@pytest.mark.parametrize("outcome", ["passed", "unknown"])
def test_failures_that_came_first_are_explained_by_later_runs_and_keep_their_id(ours, outcome):
    [problem] = {problem_of(ours, tracking("cancel_order")) for _ in range(2)}
    assert ours.get(f"problems/{problem}")["kind"] == "first_change"
    send_passed(ours, [tracking() for _ in range(8)], outcome)
    if outcome == "unknown":  # no outcome has the baseline built, but the next failure does
        ours.upload(crash())
        run_all_jobs()
    assert ours.get(f"problems/{problem}")["kind"] == "unwanted_change"
    assert problem_of(ours, tracking("cancel_order")) == problem


def test_unknown_runs_with_the_same_fault_hide_it_only_until_the_detector_knows_them(ours, monkeypatch):
    monkeypatch.setattr("apps.usecases.grouping.STILL_COMING", timedelta())
    ours.ingest([tracking("cancel_order") for _ in range(24)], "?outcome=unknown")
    ours.ingest([tracking() for _ in range(10)], "?outcome=passed")
    first = ours.upload(tracking("cancel_order"))
    run_all_jobs()
    assert [problem["kind"] for problem in ours.listed("problems")] == ["first_change"]
    ours.ingest([tracking("cancel_order") for _ in range(9)])
    run_all_jobs()
    [problem] = ours.listed("problems")
    assert (problem["kind"], problem["incident"]) == ("unwanted_change", first)


def test_passed_runs_that_oust_unknown_ones_explain_earlier_failures(ours, monkeypatch):
    monkeypatch.setattr("apps.usecases.grouping.STILL_COMING", timedelta())
    monkeypatch.setattr("apps.contrast.baselines.ENOUGH_PASSED", 8)
    ours.ingest([talk(f"What is {number} squared?") for number in range(8)], "?outcome=unknown")
    problem = problem_of(ours, tracking("cancel_order"))
    run_all_jobs()
    assert ours.get(f"problems/{problem}")["kind"] == "first_change"
    send_passed(ours, [tracking() for _ in range(8)])
    assert ours.get(f"problems/{problem}")["kind"] == "unwanted_change"


def test_a_problem_whose_incidents_all_move_leads_to_where_they_went(ours, member):
    def after_a_note():
        return tracking("add_note", "cancel_order")

    early, other = problem_of(ours, tracking("cancel_order")), problem_of(ours, after_a_note())
    assert early != other
    send_passed(ours, [tracking("add_note") for _ in range(4)] + [tracking() for _ in range(4)])
    [(kept, occurrences)] = counts(ours).items()
    assert (occurrences, member.get(f"/problems/{kept}").text.count("problem.opened")) == (2, 1)
    assert {ours.get(f"problems/{uid}")["id"] for uid in (early, other)} == {kept} <= {early, other}
    assert all(
        len(ours.listed(f"{path}?problem={uid}")) == 2 for path in ("runs", "incidents") for uid in (early, other)
    )


def test_a_resolved_problem_follows_its_fault_when_the_hub_learns_more(ours):
    problem = problem_of(ours, tracking("cancel_order"))
    change(ours, problem, state="resolved")
    send_passed(ours, [tracking() for _ in range(8)])
    assert state_of(ours, problem) == "resolved"
    assert (problem_of(ours, tracking("cancel_order")), state_of(ours, problem)) == (problem, "regressed")


def test_unexplained_failures_part_by_their_diagnoses_even_from_an_ignored_problem(ours):
    first, second = (ours.upload(talk(f"What is the capital of {land}?")) for land in ("Peru", "Chad"))
    [unknown] = ours.listed("problems")
    assert (unknown["kind"], unknown["occurrences"]) == ("unknown", 2)
    change(ours, unknown["id"], state="ignored")
    ours.post(f"incidents/{second}/diagnoses", {"explanation": "Made up.", "failure_mode": "memory.hallucination"})
    run_all_jobs()
    found = {problem["incident"]: (problem["kind"], problem["state"]) for problem in ours.listed("problems")}
    assert found == {first: ("unknown", "ignored"), second: ("diagnosed", "open")}


def test_a_confirmed_step_chooses_among_a_runs_faults(ours):
    refund = call("issue_refund", None, "503 Service Unavailable", order="Z1")
    sent = talk("Refund order Z1.", *[call("get_order", "pending", order="Z1")] * 3, refund, answer="Refund done.")
    incident = ours.upload(sent)
    assert [problem["kind"] for problem in ours.listed("problems")] == ["false_success"]
    [loop] = [found for found in explaining.alone(Trajectory(**sent["trajectory"])).findings if found.kind == "loop"]
    diagnosis = {"explanation": "It polls.", "position": loop.position, "state": "confirmed"}
    ours.post(f"incidents/{incident}/diagnoses", diagnosis)
    run_all_jobs()
    assert [problem["kind"] for problem in ours.listed("problems")] == ["loop"]


def test_a_broken_check_names_the_problem(ours):
    ours.post("checks", {"rule": {"kind": "max_calls", "limit": 1}})
    assert ours.get(f"problems/{problem_of(ours, tracking('cancel_order'))}")["kind"] == "check"


def test_hidden_text_leaves_every_title(ours):
    incident = ours.upload(crash("KeyError: 'bluebird' in row {}", tags={"release": "bluebird-1"}))
    kept, merged = ours.listed("problems")[0]["id"], problem_of(ours, crash("OSError: bluebird is full"))
    change(ours, merged, title="The bluebird disk")
    ours.post(f"problems/{kept}/merge", {"problems": [merged]})
    change(ours, kept, state="resolved", release="bluebird-2")
    ours.post(f"incidents/{incident}/hide", {"text": "bluebird"})
    rows = [*Problem.objects.values(), *Fingerprint.objects.values(), *Problem.objects.get(uid=kept).triages.values()]
    assert "bluebird" not in str(rows)


def test_a_titles_words_go_with_the_last_incident_that_had_them(ours):
    incident = ours.upload(crash("KeyError: 'bluebird' in row {}"))
    kept = ours.listed("problems")[0]["id"]
    ours.post(f"problems/{kept}/merge", {"problems": [problem_of(ours, crash())]})
    ours.call("DELETE", f"incidents/{incident}")
    assert "bluebird" not in str([*Problem.objects.values(), *Fingerprint.objects.values()])
    assert counts(ours) == {kept: 1}


def test_search_shows_each_problem_once_with_its_best_diagnosis(ours):
    diagnosed = ours.upload(crash(report=report("It read the wrong sheet.")))
    plain = ours.ingest([crash() for _ in range(5)])["incidents"]
    other = ours.upload(crash("KeyError: 'totals'"))
    query = {"text": ours.listed(f"incidents/{plain[2]}/steps")[1]["error"], "min_score": 0, "k": 2}
    first, second = ours.post("retrieve", query)["results"]
    assert (first["incident"], first["problem_diagnosis"]["incident"], second["incident"]) == (
        plain[2],
        diagnosed,
        other,
    )
    assert ours.found(**query, collapse=False)[0] in plain
    assert diagnosed not in ours.found(**query, filters={"before": "2000-01-01"})


def test_search_shows_every_incident_whose_fault_is_unknown(ours):
    incidents = [ours.upload(talk(f"What is the capital of {land}?")) for land in ("Peru", "Chad")]
    assert sorted(ours.found(text="capital", min_score=0)) == sorted(incidents)


def test_what_was_stored_without_problems_and_categories_gets_them_at_the_start(ours):
    incident, _ = ours.ingest([crash(report=report("It invented a column.")), crash()])["incidents"]
    Problem.objects.all().delete()
    Placement.objects.all().delete()
    catch_up()
    run_all_jobs()
    assert [*counts(ours).values()] == [2]
    assert ours.get(f"incidents/{incident}")["category"]["id"] == "memory.hallucination"


def test_ids_hold_when_a_new_version_changes_every_fingerprint(ours):
    problems = [problem_of(ours, crash()), problem_of(ours, false_refund())]
    change(ours, problems[0], state="ignored")
    Fingerprint.objects.update(digest="of another version")
    Recurrence.objects.update(version=baseline.VERSION + 1)
    catch_up()
    run_all_jobs()
    assert [problem_of(ours, crash()), problem_of(ours, false_refund())] == problems


def test_workers_that_race_make_one_problem(transactional_db):
    def work(_):
        run_jobs()
        connection.close()

    ours = Api("acme/runs")
    ours.upload(run("This creates what the first upload of a hub does."))
    ours.post("uploads", [crash() for _ in range(12)])
    with ThreadPoolExecutor(4) as workers:
        list(workers.map(work, range(4)))
    assert [*counts(ours).values()] == [12, 1]
