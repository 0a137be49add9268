from datetime import timedelta

import pytest
from django.utils import timezone

from tests.runs.traffic import judge, send, totals
from tests.support.runs import run


def send_many(api, release, day, **counts):
    when = {"started_at": f"2026-01-{day:02}T10:00:00Z"}
    api.ingest(
        [
            run(f"It {outcome}.", trace_id=f"{release} {day} {outcome} {n}", **when)
            | {"outcome": outcome, "tags": {"release": release}}
            for outcome, count in counts.items()
            for n in range(count)
        ]
    )


def rows(api, query, *fields):
    return [tuple(row[field] for field in fields) for row in api.listed(f"rates?{query}")]


def test_rates_by_a_tag_and_by_day_and_their_comparison(ours):
    send_many(ours, "1", 5, passed=18, failed=1, unknown=1)
    send_many(ours, "2", 6, passed=4, failed=6)
    assert rows(ours, "by=release", "value", "runs", "failed", "unknown", "rate") == [
        ("2", 10, 6, 0, 0.6),
        ("1", 20, 1, 1, 0.05),
    ]
    assert ours.listed("rates")[0]["interval"] == pytest.approx([0.3127, 0.8318], abs=1e-4)
    assert rows(ours, "by=day", "value", "runs") == [("2026-01-05T00:00:00Z", 20), ("2026-01-06T00:00:00Z", 10)]
    assert rows(ours, "by=model", "value", "runs") == [(None, 30)]
    assert totals(ours, "?since=2026-01-06") == totals(ours, "?release=2") == (4, 6, 0)
    assert totals(ours, "?before=2026-01-06") == (18, 1, 1)
    compared = ours.get("rates/comparison?baseline=1&candidate=2")
    assert (compared["verdict"], compared["difference"]) == ("worse", pytest.approx(0.55))
    assert ours.get("rates/comparison?baseline=2&candidate=1")["verdict"] == "better"
    assert ours.get("rates/comparison?baseline=1&candidate=1")["verdict"] == "unclear"


def test_where_only_failures_were_sent_there_are_counts_and_no_rate(ours):
    send_many(ours, "1", 5, failed=3)
    assert rows(ours, "by=release", "runs", "failed", "rate", "interval") == [(3, 3, None, None)]
    judge(ours, "passed", "1 5 failed 0")  # one that was filed by mistake is no traffic
    send_many(ours, "2", 6, passed=3, failed=1)
    send_many(ours, "3", 7, failed=2)
    assert rows(ours, "by=release", "value", "rate") == [("3", 1), ("2", 0.25), ("1", None)]
    total = ours.get("rates")["total"]
    assert (total["runs"], total["unrated"], total["rate"]) == (9, 3, 0.5)


def test_releases_of_one_day_are_in_the_order_of_their_numbers(ours):
    for release in ("1.10", "1.9"):
        send_many(ours, release, 5, passed=1)
    assert rows(ours, "by=release", "value") == [("1.10",), ("1.9",)]


def test_a_problems_rate_is_its_runs_among_all(ours):
    send_many(ours, "1", 5, passed=2, failed=1)
    other = {"event_type": "error", "error": "KeyError: 'town'"}
    problem = send(ours, "failed", other, tags={"release": "1"})["problem"]
    assert rows(ours, f"problem={problem}", "runs", "failed", "rate") == [(4, 1, 0.25)]
    assert [each["problem"] for each in ours.listed(f"runs?problem={problem}")] == [problem]


def test_recent_runs_are_counted_by_the_hour_and_none_happens_in_the_future(ours):
    now = timezone.now()
    for number, hours in enumerate([-30, -3, 500]):
        send(ours, "unknown", trace_id=f"t{number}", started_at=(now + timedelta(hours=hours)).isoformat())
    judge(ours, "failed", "t1")
    since = f"{now - timedelta(hours=5):%Y-%m-%dT%H:%M:%SZ}"
    assert rows(ours, f"by=hour&since={since}", "runs", "failed") == [(1, 1), (1, 0)]


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("rates?by=hour", 422),
        ("rates?by=user", 422),
        ("rates?problem=x", 404),
        ("rates/comparison?baseline=1&candidate=2", 422),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(ours, path, status):
    assert ours.send("GET", path).status_code == status
