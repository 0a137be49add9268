import threading
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone
from django.utils.module_loading import import_string
from django_q.models import OrmQ

from apps.jobs import kinds, runner
from apps.jobs.models import Job
from apps.jobs.queue import JobKind
from apps.teams.models import Team
from tests.support.api import run_jobs


@pytest.fixture
def kind(monkeypatch):
    def declare(run, give_up=None, **options):
        for name, function in {"run_it": run, "give_it_up": give_up}.items():
            monkeypatch.setitem(globals(), name, function)
        declared = JobKind("test", f"{__name__}.run_it", give_up and f"{__name__}.give_it_up", **options)
        monkeypatch.setitem(kinds.BY_NAME, "test", declared)
        return declared

    return declare


@pytest.fixture
def team(db):
    return Team.objects.create(slug="acme")


def make_due():
    Job.objects.update(due_at=timezone.now() - timedelta(seconds=1))


def test_a_bulk_import_does_not_starve_another_team(kind, team):
    done = []
    jobs = kind(done.append)
    jobs.enqueue(team.pk, range(5))
    runner.run_next()
    jobs.enqueue(Team.objects.create(slug="globex").pk, [100, 101])
    run_jobs()
    assert done == [0, 100, 1, 101, 2, 3, 4]
    assert not Job.objects.exists()


def test_a_job_is_queued_only_if_its_transaction_commits(kind, team):
    with transaction.atomic():
        kind(print).enqueue(team.pk, [1])
        assert OrmQ.objects.count() == 1
        transaction.set_rollback(True)
    assert not Job.objects.exists()
    assert not OrmQ.objects.exists()


def test_a_failed_attempt_leaves_nothing_behind_and_is_retried_later(kind, team):
    outcomes = iter([ValueError(), None])

    def flaky(subject):
        Team.objects.create(slug="made-by-the-job")
        if error := next(outcomes):
            raise error

    kind(flaky).enqueue(team.pk, [1])
    run_jobs()
    assert Job.objects.get().attempts == 1
    assert not Team.objects.filter(slug="made-by-the-job").exists()
    make_due()
    run_jobs()
    assert not Job.objects.exists()
    assert Team.objects.filter(slug="made-by-the-job").exists()


def test_a_job_that_ends_its_worker_runs_out_of_attempts(kind, team):
    given_up = []

    def fatal(subject):
        raise SystemExit

    kind(fatal, give_up=given_up.append).enqueue(team.pk, [7])
    for _ in range(runner.MAX_ATTEMPTS):
        with pytest.raises(SystemExit):
            runner.run_next()
        make_due()
    run_jobs()
    assert given_up == [7]
    assert not Job.objects.exists()


def test_workers_are_woken_for_a_job_whose_task_was_lost(kind, team):
    kind(print).enqueue(team.pk, [1])
    OrmQ.objects.all().delete()
    runner.wake_if_needed()
    runner.wake_if_needed()
    assert OrmQ.objects.count() == 1


@pytest.mark.django_db(transaction=True)
def test_a_running_job_is_not_taken_by_another_worker_however_long_it_runs(kind, team, monkeypatch):
    monkeypatch.setattr(runner, "FIRST_RETRY_SECONDS", 0)
    started, finish = threading.Event(), threading.Event()
    kind(lambda subject: (started.set(), finish.wait(30))).enqueue(team.pk, [1])
    worker = threading.Thread(target=lambda: (runner.run_next(), connection.close()))
    worker.start()
    assert started.wait(30)
    taken = runner.run_next()
    finish.set()
    worker.join()
    assert not taken
    assert not Job.objects.exists()


def test_every_kind_of_job_names_functions_that_exist_and_no_released_kind_is_gone():
    paths = [*kinds.HOURLY, *(path for kind in kinds.BY_NAME.values() for path in (kind.run, kind.give_up) if path)]
    assert all(callable(import_string(path)) for path in paths)
    released = """ingest close_trace redact_again expire delete_project ask_model store_analysis train_locator induce
        induce_with_model sort_stored embed"""
    assert set(released.split()) <= kinds.BY_NAME.keys()
