import math

import pytest

from apps.contrast.findings import Kind
from apps.incidents import seeds
from apps.retrieval.features.concepts import WORDINGS
from apps.taxonomy.mistakes import MISTAKES, OF_FINDING
from apps.usecases import inductions
from tests.support.api import run_all_jobs
from tests.support.causes import upload_kinds
from tests.support.pages import said
from tests.support.problems import crash, false_refund
from tests.taxonomy.test_categories import by_kind, category_of, induce


def throttled():
    return crash("RateLimitError: too many requests")


@pytest.fixture
def kinds(ours):
    sent = {"throttled": throttled, "false_success": false_refund}
    return {
        kind: ours.ingest([make() for _ in range(3)], "?visibility=hub")["incidents"] for kind, make in sent.items()
    }


def test_the_kinds_of_mistake_name_only_what_exists():
    assert all(each.seed in seeds.MODES and each.concept in (None, *WORDINGS) for each in MISTAKES.values())
    assert set(Kind) - OF_FINDING.keys() == {Kind.FEEDBACK, Kind.FIRST_CHANGE, Kind.UNKNOWN}
    assert set(OF_FINDING.values()) <= MISTAKES.keys()


def test_a_hub_with_no_diagnosis_gets_categories_that_say_so(member, ours, theirs, kinds):
    inductions.start_due()
    run_all_jobs()
    assert "Hit a rate limit or a quota 3 incidents unconfirmed" in said(member.get("/taxonomy"))
    found = by_kind(induce(ours), kinds)
    assert [(each["state"], each["unconfirmed"]) for each in found.values()] == [("proposed", 3)] * 2
    assert (category_of(ours, kinds["throttled"][0]), induce(theirs)["categories"]) == (None, [])

    category = found["throttled"]["id"]
    ours.call("PATCH", f"categories/{category}", {"state": "accepted"})
    ours.call("PATCH", f"categories/{found['false_success']['id']}", {"state": "rejected"})
    later = ours.upload(throttled())
    placed = ours.get(f"incidents/{later}/category")
    assert (placed["category"]["id"], placed["is_unconfirmed"]) == (category, True)
    assert member.get(f"/?category={category}").context["page"].paginator.count == 4
    assert category_of(theirs, kinds["throttled"][0]) is None
    ours.post(f"incidents/{later}/diagnoses", {"explanation": "It made up the key.", "state": "confirmed"})
    assert [(each["id"], each["count"]) for each in induce(ours)["categories"]] == [(category, 3)]


def test_they_join_diagnoses_of_the_same_kind_and_follow_a_merge(ours, kinds):
    induce(ours)
    diagnosed = upload_kinds(ours)
    found = by_kind(induce(ours), diagnosed | kinds | {"throttled": diagnosed["throttled"] + kinds["throttled"]})
    assert (found["throttled"]["count"], found["throttled"]["unconfirmed"], len(found)) == (9, 3, 4)
    ours.call("PATCH", f"categories/{found['false_success']['id']}", {"merge_into": "reflection.progress_misjudge"})
    assert ours.get("categories/reflection")["count"] == 3
    assert set(ours.found(text="refund", min_score=0, collapse=False, filters={"category": "reflection"})) == set(
        kinds["false_success"]
    )


def test_on_the_map_an_incident_lies_nearest_to_its_own_kind_and_only_what_one_may_see(ours, theirs, kinds):
    assert [point["category"] for point in theirs.get("map")["points"]] == [None] * 6
    upload_kinds(ours)
    induce(ours)
    points = ours.get("map")["points"]
    for point in points:
        nearest = min(
            (o for o in points if o is not point), key=lambda o: math.dist((o["x"], o["y"]), (point["x"], point["y"]))
        )
        assert nearest["category"] == point["category"] is not None
    assert (len(points), sum(point["is_unconfirmed"] for point in points)) == (24, 6)
    assert [point["cause"] for point in theirs.get("map")["points"]] == [""] * 6
