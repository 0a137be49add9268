import pytest

from apps.core import limits
from tests.support.api import Api
from tests.support.cases import add_case, refusal, report, result
from tests.support.routes import everything
from tests.support.runs import fake_key


def test_a_case_fails_from_its_first_regression_until_it_passes(ours, member):
    case, rates = add_case(ours), ours.get("rates?by=release")
    since = []
    for number, status in enumerate(["passed", "regressed", "crashed", "regressed", "undecided", "passed", "crashed"]):
        report(ours, case, status, release=f"1.{number}")
        since.append((ours.get(f"cases/{case['id']}")["failing_since"] or {}).get("release"))
    assert since == [None, "1.1", "1.1", "1.1", "1.1", None, None]
    history = ours.get(f"cases/{case['id']}")["history"]
    assert [each["test_run"]["release"] for each in history] == [f"1.{number}" for number in range(6, -1, -1)]
    assert ours.listed(f"cases/{case['id']}/results") == history
    actions = [event["action"] for event in ours.listed("events?subject=case")]
    assert actions == ["case.passed_again", "case.regressed", "case.created"]
    timeline = member.get(f"/problems/{case['problem']}").text
    assert "reported that the failure is back in the case" in timeline
    assert "test run: 1.1" in timeline
    assert (ours.get("rates?by=release"), len(ours.listed("runs"))) == (rates, 1)


def test_a_test_run_lists_the_worst_first_and_remembers_a_deleted_case(ours):
    good, bad = add_case(ours), add_case(ours)
    gone = {"case": "pulled-long-ago", "status": "passed", "trials": 5}
    posted = ours.post("test-runs", {"results": [result(good, "passed"), gone, result(bad, "regressed")]})
    assert posted.pop("unknown_cases") == ["pulled-long-ago"]
    assert posted["counts"] == {"regressed": 1, "crashed": 0, "undecided": 0, "passed": 1}
    assert ours.get(f"test-runs/{posted['id']}") == posted
    ours.call("DELETE", f"cases/{bad['id']}")
    after = ours.get(f"test-runs/{posted['id']}")
    assert [(each["case"], each["title"]) for each in after["results"]] == [
        (bad["id"], None),
        (good["id"], good["title"]),
    ]
    assert [test_run["status"] for test_run in ours.listed("test-runs")] == ["regressed"]


def test_a_post_counts_once_for_its_key(ours):
    case = add_case(ours)
    body, key = {"results": [result(case, "regressed")]}, {"headers": {"Idempotency-Key": "job-7"}}
    first = ours.post("test-runs", body, **key)
    report(ours, case, "passed")
    assert ours.post("test-runs", body | {"idempotency_key": "job-7"}) == first
    assert ours.get(f"cases/{case['id']}")["failing_since"] is None
    assert ours.send("POST", "test-runs", body | {"commit": "other"}, **key).status_code == 409
    assert len(ours.listed("test-runs")) == 2


@pytest.mark.parametrize(
    ("results", "why"),
    [
        ([], "at least 1 item"),
        ([{"status": "passed", "trials": 0}], "cannot have passed"),
        ([{"status": "passed", "trials": 3, "crashed": 3}], "cannot have passed"),
        ([{"status": "regressed", "trials": 3}], "cannot have regressed"),
        ([{"status": "undecided", "trials": 3, "recurred": 2, "crashed": 2}], "more trials"),
        ([{"status": "passed", "trials": 5}] * 2, "two results for one case"),
        ([{"status": "passed", "trials": 5}], "acme/runs has none of these cases"),
    ],
)
def test_results_that_cannot_be_true_are_refused(ours, results, why):
    assert why in refusal(ours, "POST", "test-runs", {"results": [{"case": "x"} | each for each in results]})


def test_only_a_writer_of_the_cases_project_posts_results(ours, theirs):
    body = {"results": [result(add_case(ours), "regressed")]}
    senders = [Api("acme/runs", read_only=True), Api("acme/other"), theirs]
    before = everything()
    assert [api.send("POST", "test-runs", body).status_code for api in senders] == [403, 422, 422]
    assert everything() == before


def test_the_release_and_the_commit_are_redacted(ours):
    commit = "0123456789abcdef" * 2 + "01234567"
    posted = report(ours, add_case(ours), "passed", release=f"1.2.3.4 {fake_key()}", commit=commit)
    assert (posted["release"], posted["commit"]) == ("1.2.3.4 <SECRET>", commit)


def test_old_test_runs_go_except_the_one_since_which_a_case_fails(ours, monkeypatch):
    monkeypatch.setattr(limits._limits, "MAX_TEST_RUNS", 2)
    case = add_case(ours)

    def kept_after(*statuses):
        for release, status in statuses:
            report(ours, case, status, release=release)
        return "".join(test_run["release"] for test_run in ours.listed("test-runs"))

    assert kept_after(("a", "passed"), *((release, "regressed") for release in "bcde")) == "edb"
    assert kept_after(("f", "passed")) == "fe"
