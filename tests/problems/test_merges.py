import itertools

import pytest

from tests.support.api import Api
from tests.support.problems import REQUESTS, change, counts, crash, false_refund, problem_of, state_of

STATES = ["regressed", "open", "ignored", "resolved"]  # the most urgent first
ERRORS = ["KeyError: 'total' in row {}", "OSError: the disk is full", "ValueError: the date is odd"]


def in_state(api, state, error):
    problem = problem_of(api, crash(error))
    if state != "open":
        change(api, problem, state="resolved" if state == "regressed" else state)
    if state == "regressed":
        api.upload(crash(error))
    return problem


def merge(api, problem, *others):
    api.post(f"problems/{problem}/merge", {"problems": others})
    return f"problems/{problem}/merges/{api.get(f'problems/{problem}/details')['merges'][0]['id']}"


@pytest.mark.parametrize("states", list(itertools.product(STATES, repeat=2)), ids="+".join)
def test_a_merge_keeps_the_more_urgent_state_and_undoing_it_gives_both_back(ours, states):
    pair = [in_state(ours, state, error) for state, error in zip(states, ERRORS, strict=False)]
    before = [ours.get(f"problems/{problem}") for problem in pair]
    merged = merge(ours, *pair)
    assert state_of(ours, pair[0]) == min(states, key=STATES.index)
    assert ours.call("DELETE", merged)["results"] == before


def test_problems_resolved_in_different_releases_merge_as_resolved_in_the_later(ours):
    early = problem_of(ours, crash(ERRORS[0], tags={"release": "1.0"}))
    late = problem_of(ours, crash(ERRORS[1], tags={"release": "2.0"}))
    change(ours, late, state="resolved", release="3.0")
    change(ours, early, state="resolved", release="2.0")
    assert ours.post(f"problems/{early}/merge", {"problems": [late]})["resolved_in"] == "3.0"


def test_ignored_problems_merge_as_ignored_for_the_shortest_time(ours):
    three = [problem_of(ours, crash(error)) for error in ERRORS]
    for problem, until in zip(three, (None, "2999-01-01", "2998-01-01"), strict=True):
        change(ours, problem, state="ignored", until=until)
    merged = merge(ours, *three)
    assert ours.get(f"problems/{three[0]}")["ignored_until"].startswith("2998")
    assert ours.send("DELETE", f"problems/{three[0]}/decision").status_code == 409  # it goes with the merge
    assert ours.call("DELETE", merged)["results"][0]["ignored_until"] is None


def test_later_runs_follow_a_merge_and_go_home_when_it_is_undone(ours):
    first, second, third = (problem_of(ours, crash(error)) for error in ERRORS)
    inner, outer = merge(ours, second, third), merge(ours, first, second, first)
    assert [problem_of(ours, crash(error)) for error in ERRORS] == [first] * 3
    assert counts(ours) == {first: 6}
    assert ours.send("DELETE", inner).status_code == 409

    ours.call("DELETE", outer)
    assert counts(ours) == {first: 2, second: 4}
    ours.call("DELETE", inner)
    assert [problem_of(ours, crash(error)) for error in ERRORS] == [first, second, third]
    assert ours.send("DELETE", inner).status_code == 404


def test_a_merged_problems_id_still_reads_but_changes_nothing_unseen(ours):
    kept, gone = (problem_of(ours, crash(error)) for error in ERRORS[:2])
    merge(ours, kept, gone)
    assert ours.get(f"problems/{gone}")["id"] == kept
    assert ours.get(f"rates?problem={gone}")["total"]["failed"] == 2
    assert ours.send("PATCH", f"problems/{gone}", {"state": "ignored"}).status_code == 409
    assert ours.send("POST", f"problems/{gone}/merge", {"problems": [kept]}).status_code == 409
    assert ours.post(f"problems/{kept}/merge", {"problems": [gone]})["occurrences"] == 2


def test_only_problems_of_one_project_merge(ours):
    other = problem_of(Api("acme/other"), crash())
    assert ours.send("POST", f"problems/{problem_of(ours, crash())}/merge", {"problems": [other]}).status_code == 422


def test_later_runs_go_to_the_part_of_a_split_that_they_are_like(ours):
    yen = [ours.upload(false_refund(request, "JPY")) for request in REQUESTS[:2]]
    [problem] = {problem_of(ours, false_refund(request)) for request in REQUESTS[:3]}
    change(ours, problem, state="ignored")
    part = ours.post(f"problems/{problem}/split", {"incidents": yen})
    assert (part["state"], part["occurrences"], part["incident"]) == ("ignored", 2, yen[0])
    assert [problem_of(ours, false_refund(REQUESTS[3], money)) for money in ("JPY", "EUR")] == [part["id"], problem]

    assert ours.send("DELETE", f"problems/{part['id']}/decision").status_code == 409
    change(ours, part["id"], state="open")
    assert ours.get(f"problems/{part['id']}/details")["split_from"] == problem
    assert ours.call("DELETE", f"problems/{part['id']}/split")["state"] == "ignored"
    assert (counts(ours), ours.get(f"problems/{part['id']}")["id"]) == ({problem: 7}, problem)
    assert problem_of(ours, false_refund(REQUESTS[3], "JPY")) == problem


def test_a_fault_that_is_split_off_whole_takes_all_its_later_runs(ours):
    incident = ours.upload(crash(ERRORS[1]))
    problem = problem_of(ours, crash())
    merge(ours, problem, ours.get(f"incidents/{incident}")["problem"])
    part = ours.post(f"problems/{problem}/split", {"incidents": [incident]})
    assert "OSError" in part["title"]
    assert problem_of(ours, crash(ERRORS[1], goal="Something else.")) == part["id"]


def test_a_split_needs_incidents_on_both_sides(ours):
    incident = ours.upload(crash())
    [problem] = counts(ours)
    for incidents in ([incident], ["unknown"]):
        assert ours.send("POST", f"problems/{problem}/split", {"incidents": incidents}).status_code == 422
    assert ours.send("DELETE", f"problems/{problem}/split").status_code == 409
