import pytest

from apps.core import limits
from apps.ingest import overload
from apps.ingest.models import Shedding
from tests.runs.traffic import totals
from tests.support.api import run_jobs
from tests.support.runs import run


@pytest.fixture(autouse=True)
def small_backlog(monkeypatch):
    monkeypatch.setattr(limits, "MAX_BACKLOG_RUNS", 16)
    monkeypatch.setattr(overload, "_backlog", overload._backlog.__wrapped__)  # the test is over within its second


def bundle(outcome, number, step="Done."):
    return run(f"Order {number}.", step, trace_id=f"{outcome} {number}") | {"outcome": outcome}


def test_passed_runs_lose_their_steps_first_and_failures_and_counts_are_kept(ours, theirs, client, settings):
    crashed = bundle("unknown", 0, {"event_type": "error", "error": "Error: the till is locked"})
    # The first has 15 waiting behind it, and the last none.
    outcomes = ["unknown", "failed", "unknown", "passed", "unknown", "passed", *["passed"] * 9]
    upload = ours.post("uploads", [crashed, *(bundle(outcome, n) for n, outcome in enumerate(outcomes, 1))])
    theirs.post("uploads", bundle("passed", 9))
    run_jobs()
    stored = [ours.get(f"runs/{run}") for run in ours.get(f"uploads/{upload['id']}")["run_ids"]]
    assert [number for number, each in enumerate(stored) if not each["has_steps"]] == [1, 4, 6]
    assert (totals(ours), theirs.listed("runs")[0]["has_steps"]) == ((11, 2, 3), True)
    assert ours.get(f"uploads/{upload['id']}")["warnings"][0].startswith(overload.SHED)

    settings.METRICS_TOKEN = "scrape"
    metrics = client.get("/metrics", headers={"Authorization": "Bearer scrape"}).text
    assert 'shed_runs_total{team="acme"} 3.0' in metrics
    assert 'shed_runs_total{team="globex"} 0.0' in metrics


def test_a_run_that_is_sent_again_under_overload_keeps_the_steps_that_it_has(ours, monkeypatch):
    ours.ingest(bundle("passed", 1))
    monkeypatch.setattr(overload, "sheds", lambda *_, **__: True)
    ours.ingest(bundle("passed", 1))
    assert ([each["has_steps"] for each in ours.listed("runs")], Shedding.objects.count()) == ([True], 0)
