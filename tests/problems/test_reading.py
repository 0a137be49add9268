from datetime import timedelta

from django.utils import timezone

from tests.support.api import run_all_jobs
from tests.support.problems import change, crash, false_refund, problem_of, tracking


def ids(api, query):
    return [problem["id"] for problem in api.listed(f"problems?{query}")]


def test_the_list_is_searched_filtered_and_sorted(ours):
    old = str(timezone.now() - timedelta(3))
    ours.upload(crash(started_at=old, tags={"release": "1.10", "user": "ana"}))
    big = problem_of(ours, crash(tags={"release": "1.9", "user": "ben", "tier": "gold"}))
    small = problem_of(ours, false_refund(tags={"release": "1.10"}))
    assert ids(ours, "") == ids(ours, "order=first_seen") == [small, big]
    assert ids(ours, "order=occurrences") == [big, small]
    assert ids(ours, "q=keyerror+TOTAL") == ids(ours, "release=1.9") == ids(ours, "tag=tier:gold") == [big]
    assert ids(ours, "kind=false_success") == ids(ours, f"new_since={timezone.now().date()}") == [small]
    assert ids(ours, "q=%25") == ids(ours, "project=acme/none") == []

    first = ours.get("problems?order=occurrences&limit=1")
    assert [problem["id"] for problem in ours.get(first["next"])["results"]] == [small]
    [seen] = first["results"]
    assert (seen["users"], seen["first_release"], seen["last_release"]) == (2, "1.9", "1.10")
    assert seen["daily"] == [0] * 10 + [1, 0, 0, 1]


def test_details_give_the_rate_the_tags_and_what_sets_its_runs_apart(ours):
    def tags(release, number):
        return {"release": release, "model": "ab"[number % 2]}

    passed = [tracking(tags=tags("1.0", n)) for n in range(16)] + [tracking(tags=tags("2.0", n)) for n in range(2)]
    ours.ingest(passed, "?outcome=passed")
    ours.ingest([tracking("cancel_order", tags=tags("2.0", n)) for n in range(7)])
    run_all_jobs()
    [problem] = ours.listed("problems")
    seen = ours.get(f"problems/{problem['id']}/details")

    assert (seen["problem"], seen["rate"]["rate"], seen["by_day"][0]["failed"]) == (problem, 7 / 25, 7)
    assert [(rate["value"], rate["failed"]) for rate in seen["by_release"]] == [("2.0", 7), ("1.0", 0)]
    assert [[*tag.values()] for tag in seen["tags"]] == [
        ["release", "2.0", 1, 9 / 25, True],
        ["model", "a", 4 / 7, 13 / 25, False],
    ]
    assert any("cancel_order" in t["text"] and (t["runs"], t["passed"]) == (7, 0) for t in seen["traits"])
    example = seen["examples"][0]
    assert (len(seen["examples"]), example["position"], "cancel_order" in example["cause"]) == (3, 3, True)
    assert ours.get(f"runs/{example['nearest_passed_run']}")["outcome"] == "passed"


def test_one_diagnosis_stands_for_the_whole_problem_within_the_team(ours, theirs):
    incidents = [ours.upload(false_refund(), "?visibility=hub") for _ in range(2)]
    path = f"problems/{ours.listed('problems')[0]['id']}"
    written = ours.call("PUT", f"{path}/diagnosis", {"explanation": "It never reads the status."})
    assert (written["state"], written["position"], written["visibility"]) == ("confirmed", 3, "team")
    later = ours.upload(false_refund(), "?visibility=hub")
    assert ours.get(f"incidents/{later}")["problem_diagnosis"]["id"] == written["id"]
    assert theirs.get(f"incidents/{later}")["problem_diagnosis"] is None

    proposed = ours.post(f"incidents/{incidents[0]}/diagnoses", {"explanation": "The prompt says to reassure."})["id"]
    ours.call("PUT", f"{path}/diagnosis", {"diagnosis": proposed})
    assert ours.get(f"{path}/details")["diagnosis"]["id"] == proposed
    ours.call("PATCH", f"diagnoses/{proposed}", {"state": "rejected"})
    assert ours.get(f"{path}/details")["diagnosis"] is None


def test_a_diagnosis_of_another_problem_is_refused_and_stays_a_proposal(ours):
    stray = ours.post(f"incidents/{ours.upload(crash())}/diagnoses", {"explanation": "A typo."})["id"]
    problem = problem_of(ours, false_refund())
    change(ours, problem, state="open")
    assert ours.send("PUT", f"problems/{problem}/diagnosis", {"diagnosis": stray}).status_code == 422
    assert ours.get(f"diagnoses/{stray}")["state"] == "proposed"


def test_a_fault_is_found_and_has_an_example_after_a_merge_and_under_another_title(ours):
    [problem] = {problem_of(ours, false_refund()) for _ in range(4)}
    ours.post(f"problems/{problem}/merge", {"problems": [problem_of(ours, crash())]})
    change(ours, problem, title="Payments")
    assert ids(ours, "q=payments") == ids(ours, "q=issue_refund") == ids(ours, "q=keyerror") == [problem]
    causes = [example["cause"] for example in ours.get(f"problems/{problem}/details")["examples"]]
    assert sorted("KeyError" in cause for cause in causes) == [False, False, True]


def test_an_unknown_kind_is_refused_with_the_known_ones(ours):
    refused = ours.send("GET", "problems?kind=loops")
    assert (refused.status_code, "false_success, loop" in refused.text) == (422, True)


def test_a_regression_names_the_latest_run_that_should_have_been_fixed(ours):
    problem = problem_of(ours, crash(tags={"release": "1.0"}))
    change(ours, problem, state="resolved", release="1.1")
    assert ours.get(f"problems/{problem}/details")["regression"] is None
    _, back, _ = (ours.upload(crash(tags={"release": release})) for release in ("1.2", "1.1", "1.0"))
    regression = ours.get(f"problems/{problem}/details")["regression"]
    assert (regression["incident"], regression["release"]) == (back, "1.1")
