from datetime import timedelta

import pytest
from django.utils import timezone

from apps.problems.models import Triage
from apps.usecases.problems import stop_ignoring_due
from tests.support.api import Api, run_all_jobs
from tests.support.problems import REQUESTS, change, crash, false_refund, problem_of, state_of, tracking
from tests.support.runs import fake_key


def crash_in(release, **fields):
    return crash(tags=release and {"release": release}, **fields)


def test_a_resolved_failure_regresses_under_another_request_but_not_by_an_old_run(ours):
    incident = ours.upload(false_refund(REQUESTS[0]))
    problem = ours.get(f"incidents/{incident}")["problem"]
    fix = ours.post(f"incidents/{incident}/fixes", {"summary": "Read the status."})["id"]
    assert change(ours, problem, state="resolved", fix=fix)["fix"] == fix

    ours.upload(false_refund(REQUESTS[1], started_at="2020-01-01T00:00:00Z"))
    seen = ours.get(f"problems/{problem}")
    assert (seen["state"], seen["occurrences"], seen["first_seen"]) == ("resolved", 2, "2020-01-01T00:00:00Z")
    again = ours.upload(false_refund(REQUESTS[2]))
    assert [(p["occurrences"], p["fix"]) for p in ours.listed("problems?state=regressed")] == [(3, fix)]
    ours.call("DELETE", f"incidents/{again}")
    assert state_of(ours, problem) == "resolved"
    assert change(ours, problem, state="open")["fix"] is None


# The releases seen before, the one it is resolved in, the releases of later runs, and whether the last regresses it.
RELEASES = {
    "now, and an older release goes on failing": (["1.9", "1.10"], None, ["1.9"], False),
    "now, and the newest goes on failing": (["1.9", "1.10"], None, ["1.10"], True),
    "now, with commits": (["f00d", "beef"], None, ["f00d"], False),
    "now, and a new commit fails": (["f00d", "beef"], None, ["0ddba11"], True),
    "in a release, and the last goes on failing": (["1.9"], "1.10", ["1.9"], False),
    "in a release, and a patch of the last fails": (["1.9"], "v1.10", ["1.9.1"], False),
    "in a release that then fails": (["1.9"], "1.10", ["1.9", "1.10"], True),
    "in a release, and a later one fails": (["1.9"], "1.10", ["2.0"], True),
    "in a commit yet to come, and the last goes on failing": (["f00d", "beef"], "c0ffee", ["beef", "f00d"], False),
    "in a commit that then fails": (["f00d"], "c0ffee", ["c0ffee"], True),
    "in a commit that was skipped": (["f00d"], "c0ffee", ["0ddba11"], True),
    "commits that are all digits": (["9000000", "1000000"], None, ["9000000"], False),
    "in a release, and a run names none": (["1.9"], "1.10", [None], True),
}


@pytest.mark.parametrize("story", RELEASES)
def test_only_a_release_that_has_the_fix_regresses_it(ours, story):
    before, resolved_in, later, regresses = RELEASES[story]
    [problem] = {problem_of(ours, crash_in(release)) for release in before}
    assert change(ours, problem, state="resolved", release=resolved_in)["resolved_in"] == resolved_in
    for release in later:
        assert state_of(ours, problem) == "resolved"
        ours.upload(crash_in(release))
    expected = "regressed" if regresses else "resolved"
    assert state_of(ours, problem) == expected
    ours.call("DELETE", f"incidents/{ours.upload(crash(started_at='2020-01-01T00:00:00Z'))}")  # which recounts all
    assert state_of(ours, problem) == expected


def test_a_release_that_already_has_the_problem_cannot_fix_it(ours):
    problem = problem_of(ours, crash_in("2.1"))
    refused = ours.send("PATCH", f"problems/{problem}", {"state": "resolved", "release": "2.0"})
    assert (refused.status_code, state_of(ours, problem)) == (422, "open")
    assert "already happened" in refused.text


def test_ignored_for_good_it_only_counts(ours):
    change(ours, problem := problem_of(ours, crash()), state="ignored")
    ours.ingest([crash() for _ in range(12)])
    stop_ignoring_due()
    assert [(p["id"], p["occurrences"]) for p in ours.listed("problems?state=ignored")] == [(problem, 13)]
    assert ours.listed("problems?state=unresolved") == []


def test_ignored_until_a_date_it_opens_then(ours):
    problem = problem_of(ours, crash())
    assert change(ours, problem, state="ignored", until=str(timezone.now() + timedelta(1)))["ignored_until"]
    stop_ignoring_due()
    assert state_of(ours, problem) == "ignored"
    Triage.objects.update(until=timezone.now())
    stop_ignoring_due()
    assert (state_of(ours, problem), ours.listed("events")[0]["action"]) == ("open", "problem.unignored")


def test_ignored_until_it_grows_it_opens_at_its_limit_and_old_runs_do_not_count(ours):
    problem = problem_of(ours, crash())
    assert change(ours, problem, state="ignored", until_it_grows=True)["ignored_until_weekly"] == 11
    ours.ingest([crash() for _ in range(9)] + [crash(started_at="2020-01-01T00:00:00Z")])
    assert state_of(ours, problem) == "ignored"
    ours.upload(crash())
    assert (state_of(ours, problem), ours.listed("events")[0]["action"]) == ("open", "problem.grew")


@pytest.mark.parametrize(
    "asked",
    [
        {},
        {"state": "regressed"},
        {"state": "open", "release": "1.0"},
        {"state": "resolved", "until_it_grows": True},
        {"state": "ignored", "until": "2020-01-01"},
        {"title": "x" * 201},
    ],
)
def test_a_change_that_does_not_fit_together_is_refused(ours, asked):
    assert ours.send("PATCH", f"problems/{problem_of(ours, crash())}", asked).status_code == 422


def test_a_title_is_redacted_stays_and_can_be_given_back(ours):
    problem = problem_of(ours, tracking("cancel_order"))
    own = ours.get(f"problems/{problem}")["title"]
    assert change(ours, problem, title=f"Leaks\n{fake_key()}")["title"].startswith("Leaks <SECRET_")
    ours.call("DELETE", f"incidents/{ours.upload(tracking('cancel_order'))}")
    assert ours.get(f"problems/{problem}")["title_source"] == "person"
    assert change(ours, problem, title=" ")["title"] == own


def test_several_change_together_or_not_at_all(ours):
    problems = [problem_of(ours, crash()), problem_of(ours, false_refund())]
    elsewhere = problem_of(Api("acme/other"), crash())
    refused = ours.send("PATCH", "problems", {"problems": [*problems, elsewhere], "state": "ignored"})
    assert (refused.status_code, ours.listed("problems?state=ignored")) == (403, [])
    changed = ours.call("PATCH", "problems", {"problems": problems, "state": "ignored"})["results"]
    assert [(problem["id"], problem["state"]) for problem in changed] == [(uid, "ignored") for uid in problems]


def test_a_large_problem_loses_a_run_at_once_and_is_recounted_later(ours, monkeypatch):
    monkeypatch.setattr("apps.problems.counts.LARGE", 1)
    change(ours, problem := problem_of(ours, crash()), state="resolved")
    ours.call("DELETE", f"incidents/{ours.upload(crash())}")
    assert [(seen["occurrences"], seen["state"]) for seen in ours.listed("problems")] == [(1, "regressed")]
    run_all_jobs()
    assert state_of(ours, problem) == "resolved"


def test_decisions_are_undone_from_the_latest_to_the_first(ours):
    problem = problem_of(ours, crash_in("1.0"))
    change(ours, problem, state="resolved", release="1.1")
    change(ours, problem, state="ignored")
    ours.upload(crash_in("1.1"))
    path = f"problems/{problem}/decision"
    assert [ours.call("DELETE", path)["state"] for _ in range(2)] == ["regressed", "open"]
    assert ours.send("DELETE", path).status_code == 409
