"""Queueing background work."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django_q.tasks import async_task

from apps.core import prepared
from apps.jobs.models import Job, Lane

ADD = f"""
    INSERT INTO {Job._meta.db_table} (team_id, kind, background, lane, due_at, created_at, attempts, subject)
    SELECT $1, $2, $3, $4, $5, $6, 0, unnest($7::bigint[])
"""
WAITING = f"""
    SELECT 1 FROM {Job._meta.db_table} WHERE kind = $1 AND subject = $2 AND team_id = $3 AND attempts = 0
    LIMIT 1 FOR SHARE SKIP LOCKED
"""


@dataclass(frozen=True)
class JobKind:
    """`run` and `give_up` are dotted paths. Each takes a subject's primary key, and is called inside a transaction."""

    name: str
    run: str
    give_up: str | None = None
    background: bool = False
    lane: Lane = Lane.MAIN

    @transaction.atomic(savepoint=False)
    def enqueue(self, team_id: int, subjects: Sequence[int], delay_seconds: float = 0) -> None:
        """Part of the caller's transaction: the jobs exist exactly when their subjects do."""
        now = timezone.now()
        due_at = now + timedelta(seconds=delay_seconds)
        if subjects:
            prepared.execute(ADD, team_id, self.name, self.background, self.lane.value, due_at, now, list(subjects))
        if not delay_seconds:  # otherwise the workers' timer finds them
            wake_workers(len(subjects), self.lane)

    @transaction.atomic(savepoint=False)
    def debounce(self, team_id: int, subject: int, delay_seconds: float) -> None:
        """Like `enqueue`, unless the same job is still waiting. That cannot start until the caller commits."""
        if not prepared.execute(WAITING, self.name, subject, team_id):
            self.enqueue(team_id, [subject], delay_seconds)

    def jobs(self) -> QuerySet[Job]:
        return Job.objects.filter(kind=self.name)


def wake_workers(jobs: int, lane: Lane = Lane.MAIN) -> None:
    for _ in range(min(jobs, workers_of(lane))):
        async_task("apps.jobs.runner.work", lane.value, cluster=lane.value)


def workers_of(lane: Lane) -> int:
    return settings.LLM_WORKERS if lane == Lane.LLM else settings.WORKERS
