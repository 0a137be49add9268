import re

import pytest

from apps.diagnosis.alignment import align
from apps.incidents.shapes import Trajectory
from tests.support.api import Api, run_all_jobs
from tests.support.pages import link, said
from tests.support.people import join, signed_in
from tests.support.problems import REQUESTS, talk
from tests.support.refunds import call
from tests.support.runs import as_bytes, run

LOOK, PAY = call("get_order", order="A1"), call("issue_refund", order="A1", amount=5)
CANCEL = call("cancel_plan", plan="P7")
BESIDE = "Side by side with the nearest passed run"


def chat(*calls, **fields):
    return talk(REQUESTS[0], *calls, **fields)


def rows(ours, theirs):
    aligned = align(*(Trajectory.model_validate(chat(*calls)["trajectory"]) for calls in (ours, theirs)))
    for side, calls in (("left", ours), ("right", theirs)):  # each step is there once, and in order
        assert [p for row in aligned for p in getattr(row, side).positions] == list(range(2 * len(calls) + 2))
    return [(row.difference, *row.arguments) for row in aligned[:-1]]


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ([], [], []),
        ([LOOK, CANCEL, PAY], [LOOK, PAY], [(None,), ("extra",), (None,)]),
        ([LOOK], [LOOK, PAY], [(None,), ("missing",)]),
        ([CANCEL], [PAY], [("extra",), ("missing",)]),
        ([call("issue_refund", order="A1", amount=500, note="x")], [PAY], [("arguments", "amount", "note")]),
        ([call("get_order", order="B2"), LOOK], [LOOK], [("extra",), (None,)]),
        ([PAY, LOOK], [LOOK, PAY], [("moved",), (None,), ("moved",)]),
        ([call("get_order", error="503", order="A1")], [LOOK], [("result",)]),
        ([call("mail", to="<EMAIL_0a1b2c>")], [call("mail", to="<EMAIL_3d4e5f>")], [(None,)]),
    ],
)
def test_calls_are_lined_up(ours, theirs, expected):
    assert rows(ours, theirs) == expected


def test_the_conversations_stay_level_beside_an_extra_call():
    first, *_ = align(*(Trajectory.model_validate(chat(*calls)["trajectory"]) for calls in ([CANCEL, LOOK], [LOOK])))
    assert (first.left.positions, first.right.positions) == ([0, 1, 2], [0])


@pytest.fixture
def passed(ours):
    ours.ingest([chat(LOOK, PAY, answer=f"Okapi {n}.") for n in range(12)], "?outcome=passed")
    run_all_jobs()


def test_an_incident_leads_with_its_cause_and_shows_it_beside_a_passed_run(member, ours, passed):
    page = member.get(f"/incidents/{ours.upload(chat(LOOK, CANCEL, PAY))}")
    assert re.search(r"Cause [^.]*cancel_plan.*Step 3 \d+% likely to be the guilty step", said(page))
    assert re.search('Its problem:</span> <a href="/problems/[^>]*>[^<]*<code>cancel_plan</code>', page.text)
    beside = member.get(link(page, BESIDE))
    assert "1 extra call" in said(beside)
    assert "3 cancel_plan extra call the cause plan P7" in said(beside)
    assert ("Okapi" in said(beside), beside.text.count('id="cause"')) == (True, 1)


def test_beside_a_run_with_no_outcome_it_says_so_and_gives_an_error_by_its_message(member, ours):
    ours.ingest([chat(LOOK, PAY) for _ in range(4)], "?outcome=unknown")
    frames = '  File "/app/shop.py", line 32, in refund\n' * 9
    broken = call("issue_refund", None, f"Traceback (most recent call last):\n{frames}OSError: no luck", order="A1")
    incident = ours.upload(chat(LOOK, broken))
    run_all_jobs()
    beside = said(member.get(f"/incidents/{incident}/beside-passed"))
    assert ("unknown Nearest It stands in" in beside, "Failed: OSError: no luck" in beside) == (True, True)


def test_something_left_undone_is_called_that(member, ours, passed):
    page = member.get(f"/incidents/{ours.upload(chat(LOOK, answer='Goodbye.'))}")
    assert "left undone" in said(page)
    assert "1 missing call" in said(member.get(link(page, BESIDE)))


def test_the_hub_says_when_it_does_not_know(member, ours):
    page = member.get(address := f"/incidents/{ours.upload(run('Here you are.'))}")
    assert ("The hub does not know what went wrong." in said(page), BESIDE in said(page)) == (True, False)
    assert "no passed run of a similar request" in said(member.get(f"{address}/beside-passed"))


def test_a_long_runs_cause_comes_with_its_timeline(member, ours):
    address = f"/incidents/{ours.upload(run(*map(str, range(101)), {'error': 'QuotaError: no luck'}))}"
    assert '<div id="hubs-cause"><p class="muted working">' in member.get(address).text
    assert "QuotaError" in member.get(f"{address}/leads").text.partition('id="hubs-cause" hx-swap-oob')[2]


def test_another_team_sees_nothing_of_the_passed_runs_or_the_problem(ours, passed):
    incident = ours.upload(chat(LOOK, CANCEL, PAY), "?visibility=hub")
    problem = ours.get(f"incidents/{incident}")["problem"]
    ours.call("PUT", f"problems/{problem}/diagnosis", {"explanation": "Okapi again."})
    outsider = signed_in(join("globex", "gus@example.com"))
    for page in (outsider.get(f"/incidents/{incident}"), outsider.get(f"/incidents/{incident}/leads")):
        assert "cancel_plan" in page.text
        assert not re.search(f"Okapi|beside-passed|{problem}|passed runs", page.text)
    assert outsider.get(f"/incidents/{incident}/beside-passed").status_code == 404


def test_a_dropped_trace_gets_its_cause_its_problem_and_a_passed_run(member, ours, passed):
    problem = ours.get(f"incidents/{ours.upload(chat(LOOK, CANCEL, PAY))}")["problem"]
    ours.call("PUT", f"problems/{problem}/diagnosis", {"explanation": "It cancels unasked."})
    trace = as_bytes(chat(LOOK, CANCEL, PAY))
    Api("acme/other")
    assert "Tick its project" in member.post("/similar", trace, "application/json").text
    found = member.post("/similar?project=acme/runs", trace, "application/json").text.partition("Suspects in")[0]
    for part in (BESIDE, "1 extra call", "Okapi", f"/problems/{problem}", "It cancels unasked."):
        assert part in found
