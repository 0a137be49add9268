from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from apps.incidents.groups import Placement, Problem
from apps.usecases.upgrades import catch_up
from tests.support.api import Api, run_all_jobs, run_jobs
from tests.support.runs import report, run


def crash(number, error="KeyError: 'total' in row {}", agent="clerk", **fields):
    return run(f"Task {number}.", {"agent_name": agent, "error": error.format(number)}, trace_id=f"t{number}", **fields)


def booking(words, day="Monday", goal="Move my flight to Lisbon to another day."):
    call = {"event_type": "tool.call", "input": {"tool": "change_flight", "arguments": {"flight": "TP12", "day": day}}}
    told = "Your reservation for the morning flight from Oslo to Lisbon has been moved, and the fare stays the same."
    return run({"agent_name": "user", "output": words}, call, told, goal=goal)


def support(request, order):
    """Every run of this application has the same goal and greeting."""
    call = {"event_type": "tool.call", "input": {"tool": "cancel_order", "arguments": {"order": order}}}
    return run("How can I help?", {"agent_name": "user", "output": request}, call, goal="Support a customer.")


def answer(question, said):
    rules = {"agent_name": "system", "output": "You answer questions of geography briefly, and cite no sources."}
    return run(rules, {"agent_name": "user", "output": question}, said, goal=question)


def problem_of(api, body):
    return api.get(f"incidents/{api.upload(body)}")["problem"]


PAIRS = {
    "one exception with other numbers": (crash(1), crash(2), True),
    "another key": (crash(1), crash(2, "KeyError: 'name' in row {}"), False),
    "another agent": (crash(1), crash(2, agent="mailer"), False),
    "a vague error in two tasks": (
        crash(1, "failed", goal="Book a room."),
        crash(2, "failed", goal="Sum a column."),
        False,
    ),
    "an exception that says nothing but numbers": (
        crash(1, "AssertionError: {} != 7", goal="Sort a list."),
        crash(2, "AssertionError: {} != 9", goal="Parse a date."),
        False,
    ),
    "another status": (crash(429, "APIError: status code {}"), crash(401, "APIError: status code {}"), False),
    "other requests behind one goal and greeting": (
        support("Where is my parcel?", "A17"),
        support("Change the colour of the lamp.", "B52"),
        False,
    ),
    "wrong answers to like questions": (
        answer("What is the capital of Australia?", "The capital is Sydney."),
        answer("What is the capital of Canada?", "The capital is Toronto."),
        False,
    ),
    "two wrong answers to one question": (
        answer("What is the capital of Australia?", "The capital is Sydney."),
        answer("What is the capital of Australia?", "I may not discuss that."),
        False,
    ),
    "one wrong answer twice": (
        answer("What is the capital of Australia?", "The capital is Sydney."),
        answer("What is the capital of Australia?", "Sydney is the capital."),
        True,
    ),
    "the same change, asked in other words": (booking("Please move it."), booking("Move it, thanks."), True),
    "another change": (booking("Please move it."), booking("Move it, thanks.", day="Friday"), False),
}


@pytest.mark.parametrize("pair", PAIRS)
def test_only_the_same_failure_joins_a_problem(ours, pair):
    first, second, same = PAIRS[pair]
    assert (problem_of(ours, first) == problem_of(ours, second)) is same


def test_problems_stay_within_their_project_and_team(ours, theirs):
    incident = ours.upload(crash(1), "?visibility=hub")
    problem = ours.get(f"incidents/{incident}")["problem"]
    assert len({problem, problem_of(Api("acme/other"), crash(2)), problem_of(theirs, crash(3))}) == 3
    assert (theirs.get(f"incidents/{incident}")["problem"], theirs.send("GET", f"problems/{problem}").status_code) == (
        None,
        404,
    )


def test_a_later_occurrence_regresses_a_resolved_problem_but_an_old_one_does_not(ours):
    incident = ours.upload(crash(1))
    problem = f"problems/{ours.get(f'incidents/{incident}')['problem']}"
    fix = ours.post(f"incidents/{incident}/fixes", {"summary": "Default to zero."})["id"]
    assert ours.call("PATCH", problem, {"state": "resolved", "fix": fix})["fix"] == fix

    ours.ingest([crash(1), crash(2, started_at="2020-01-01T00:00:00Z")])
    seen = ours.get(problem)
    assert (seen["state"], seen["occurrences"], seen["first_seen"]) == ("resolved", 2, "2020-01-01T00:00:00Z")
    again = crash(1)
    again["trajectory"]["trace_id"] = "again"
    assert ours.upload(again) == incident
    assert [(p["occurrences"], p["fix"]) for p in ours.listed("problems?state=regressed")] == [(3, fix)]
    assert ours.call("PATCH", problem, {"state": "open"})["fix"] is None


def test_merge_split_and_deletion_keep_the_counts_and_later_runs_follow(ours):
    first, second = problem_of(ours, crash(1)), problem_of(ours, crash(2, agent="mailer"))
    assert ours.post(f"problems/{first}/merge", {"problems": [second, first]})["occurrences"] == 2
    third = ours.upload(crash(3, agent="mailer"))
    assert len(ours.listed(f"incidents?problem={first}")) == 3

    assert ours.send("POST", f"problems/{first}/split", {"incidents": ["unknown"]}).status_code == 422
    new = ours.post(f"problems/{first}/split", {"incidents": [third]})
    assert (new["incident"], new["occurrences"], problem_of(ours, crash(4, agent="mailer"))) == (third, 1, first)
    ours.call("DELETE", f"incidents/{third}")
    assert [(p["id"], p["occurrences"]) for p in ours.listed("problems")] == [(first, 3)]


def test_search_shows_each_problem_once_by_its_best_documented_incident(ours):
    diagnosed = ours.upload(crash(0, report=report("It read the wrong sheet.")))
    ours.ingest([crash(number) for number in range(1, 6)])
    other = ours.upload(crash(9, "KeyError: 'totals'"))
    query = {"text": "KeyError: 'total' in row 3", "min_score": 0, "k": 2}
    assert ours.found(**query) == [diagnosed, other]
    assert not {diagnosed, other} & set(ours.found(**query, collapse=False)[:1])
    assert diagnosed not in ours.found(**query, filters={"before": "2000-01-01"})


def test_what_was_stored_without_problems_and_categories_gets_them_at_the_start(ours):
    incident, _ = ours.ingest([crash(1, report=report("It invented a column.")), crash(2)])["incidents"]
    Problem.objects.all().delete()
    Placement.objects.all().delete()
    catch_up()
    run_all_jobs()
    assert [problem["occurrences"] for problem in ours.listed("problems")] == [2]
    assert ours.get(f"incidents/{incident}")["category"]["id"] == "memory.hallucination"


def test_workers_that_race_make_one_problem(transactional_db):
    def work(_):
        run_jobs()
        connection.close()

    ours = Api("acme/runs")
    ours.upload(run("This creates what the first upload of a hub does."))
    ours.post("uploads", [crash(number) for number in range(12)])
    with ThreadPoolExecutor(4) as workers:
        list(workers.map(work, range(4)))
    assert [problem["occurrences"] for problem in ours.listed("problems")] == [12, 1]
