"""A large team's overview, whose figures are counted in the background."""

from datetime import timedelta

import pytest

from apps.jobs.models import Job
from apps.problems import snapshots
from apps.problems.models import Snapshot
from apps.usecases import overviews
from tests.support.api import run_all_jobs
from tests.support.problems import crash, false_refund


@pytest.fixture
def large(ours, monkeypatch):
    ours.ingest([crash(tags={"release": "bittern", "user": f"u{number}"}) for number in range(3)])
    run_all_jobs()
    monkeypatch.setattr(snapshots, "LARGE", 0)


def shown(member):
    context = member.get("/overview").context
    problems = [(each.pk, each.daily, each.users, each.releases) for each in context["biggest"]]
    return context["counts"], problems, context["counted_at"]


def test_stored_figures_are_those_that_a_visit_would_count(ours, member, large, monkeypatch):
    first, second = shown(member), shown(member)
    monkeypatch.setattr(snapshots, "LARGE", 1000)
    assert first[:2] == second[:2] == shown(member)[:2]
    assert (first[2], bool(second[2]), second[1][0][2:]) == (None, True, (3, ["bittern"]))


def test_a_new_problem_shows_at_once_and_the_totals_once_they_are_counted_again(ours, member, large, monkeypatch):
    before, *_ = shown(member)
    ours.ingest(false_refund())
    run_all_jobs()
    counts, problems, _ = shown(member)
    assert (counts, len(problems), Job.objects.count()) == (before, 2, 0)
    assert "were counted at" in member.get("/overview").text

    monkeypatch.setattr(overviews, "FRESH_FOR", timedelta(0))
    monkeypatch.setattr(overviews, "REST_FACTOR", 0)
    assert (shown(member)[0], shown(member)[0], Job.objects.count()) == (before, before, 1)
    run_all_jobs()
    assert shown(member)[0]["incidents"] == before["incidents"] + 1


def test_hidden_text_is_gone_from_it_at_once(ours, member, large):
    overviews.queue_large_teams()
    run_all_jobs()
    assert "bittern" in member.get("/overview").text
    assert "bittern" not in str(Snapshot.objects.get().figures)
    ours.post(f"runs/{ours.listed('runs')[0]['id']}/hide", {"text": "bittern"})
    assert "bittern" not in member.get("/overview").text
