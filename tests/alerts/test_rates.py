"""Spikes, worse releases, silence and digests."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from django.db.models import F
from django.utils import timezone

from apps.alerts import digests, statistics
from apps.alerts.models import Channel
from apps.fixes.statistics import Count
from apps.history.models import Event
from apps.runs import tags, tallies
from apps.runs.models import Tally
from apps.usecases import alerts
from tests.benchmarks import alerts as simulation
from tests.support.pages import crashes
from tests.support.problems import change
from tests.support.receivers import add_hook, deliver, notify


def passed(api, runs, hours_ago, **values):
    """Tallies alone, since rates read nothing else."""
    project, at = api.project, timezone.now() - timedelta(hours=hours_ago)
    for grain in Tally.Grain:
        place = {"grain": grain, "start": tallies.floor(at, grain), "tags": tags.tag_set(project, values)[0]}
        row, _ = project.tallies.get_or_create(team=api.team, **place)
        project.tallies.filter(pk=row.pk).update(passed=F("passed") + runs)
    api.team.projects.update(traffic_since=timezone.now() - timedelta(30))


def test_a_spike_is_judged_on_the_rate_and_told_once_a_day(ours, receiver):
    add_hook(ours, receiver, "problem.spiking:production")
    passed(ours, 2000, 24, environment="production")
    problem = crashes(ours, "Ledger", days_ago=3, environment="production")
    crashes(ours, "Ledger", 2, days_ago=2, environment="production")
    crashes(ours, "Newcomer", days_ago=0.1, environment="production")
    crashes(ours, "Newcomer", 6, environment="production")
    crashes(ours, "Ledger", 6, environment="staging")
    passed(ours, 50, 0, environment="production")
    notify()
    assert receiver.requests == []

    crashes(ours, "Ledger", 6, environment="production")
    for _ in range(2):
        notify()
    [data] = [message["data"] for message in receiver.messages]
    assert [data[name] for name in ("failed", "runs", "failed_before", "runs_before", "environment")] == [
        6,
        62,
        2,
        2003,
        "production",
    ]
    assert data["problem"]["id"] == problem


@pytest.mark.parametrize("why", ["traffic grew as much", "it is ignored"])
def test_no_spike_when(ours, receiver, why):
    add_hook(ours, receiver, "problem.spiking")
    passed(ours, 2000, 24)
    problem = crashes(ours, "Ledger", 2, days_ago=2)
    if why == "it is ignored":
        change(ours, problem, state="ignored")
    crashes(ours, "Ledger", 6)
    passed(ours, 50 if why == "it is ignored" else 6000, 0)
    notify()
    assert receiver.requests == []


def test_a_worse_release_is_told_once_with_its_commonest_problem(ours, receiver, member):
    add_hook(ours, receiver, "release.worse")
    passed(ours, 1000, 72, release="1.9")
    passed(ours, 40, 0, release="1.10")
    crashes(ours, "Ledger", 2, release="1.10")
    notify()
    assert receiver.requests == []
    crashes(ours, "Ledger", 5, release="1.10")
    notify()
    notify()
    [data] = [message["data"] for message in receiver.messages]
    assert [data[name] for name in ("release", "release_before", "failed", "runs")] == ["1.10", "1.9", 7, 47]
    assert "LedgerError" in member.get(data["url"]).text
    [event] = [each for each in ours.listed("events") if each["action"] == "release.worse"]
    assert event["name"] == "runs"


@pytest.mark.parametrize(
    ("busy_hours_ago", "is_told"),
    [
        (range(3, 200), True),
        (range(3, 30), True),  # a young project goes by yesterday
        (range(3, 8), True),
        (range(1, 200), False),  # no whole hour has passed
        ([3], False),  # one import is no traffic
        ([hour for hour in range(200) if 3 <= hour % 24 < 12], False),  # it is always quiet at this time
    ],
)
def test_traffic_has_stopped_only_where_runs_were_to_be_expected(ours, receiver, busy_hours_ago, is_told):
    add_hook(ours, receiver, "traffic.stopped")
    tag_set, now = tags.tag_set(ours.project, {})[0], tallies.floor(timezone.now(), "hour")
    place = {"team": ours.team, "project": ours.project, "grain": "hour", "tags": tag_set, "passed": 30}
    Tally.objects.bulk_create(Tally(start=now - timedelta(hours=ago), **place) for ago in busy_hours_ago)
    notify()
    notify()
    assert receiver.types == ["traffic.stopped"] * is_told


def test_rates_are_not_watched_for_a_channel_that_did_not_ask(ours, receiver):
    add_hook(ours, receiver)
    assert alerts.watched_projects() == []


def test_a_simulated_steady_rate_raises_few_false_alarms_and_a_real_spike_is_caught():
    random = np.random.default_rng(0)
    quiet = simulation.spike_days(random, runs_an_hour=100, rate=0.02, drift=0.3, days=500, looks=4)
    caught = simulation.spike_days(random, runs_an_hour=100, rate=0.02, drift=0.3, days=20, looks=4, times=10)
    assert (quiet.hub < 0.01, quiet.doubled_count > 0.5, caught.hub >= 0.8) == (True, True, True)


def test_too_little_history_is_no_spike():
    assert [statistics.is_spike(Count(30, 30), Count(0, runs)) for runs in (49, 500)] == [False, True]


def test_a_digest_goes_once_for_its_period_and_not_for_an_empty_one(ours, receiver):
    add_hook(ours, receiver, digest="daily", rules=[])

    def morning():
        Channel.objects.update(digest_due_at=timezone.now())
        for _ in range(2):
            alerts.queue_digests()
        deliver()

    morning()
    passed(ours, 17, 24)
    passed(ours, 10, 48)
    big, small = crashes(ours, "Ledger", 2, days_ago=1), crashes(ours, "Parser", days_ago=1)
    crashes(ours, "Today")
    Event.objects.update(is_due=False)
    morning()
    [message] = receiver.messages
    figures, *problems = message["data"]["items"]
    assert [figures[name] for name in ("runs", "failed", "rate_before", "new")] == [20, 3, 0, 2]
    assert [(each["problem"]["id"], each["failed"]) for each in problems] == [(big, 2), (small, 1)]


def test_digests_are_due_in_the_morning_and_weekly_ones_on_monday():
    wednesday = datetime(2030, 1, 2, 9, tzinfo=UTC)
    assert [digests.next_after(wednesday, kind) for kind in ("daily", "weekly", "off")] == [
        datetime(2030, 1, 3, 7, tzinfo=UTC),
        datetime(2030, 1, 7, 7, tzinfo=UTC),
        None,
    ]
