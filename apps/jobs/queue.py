"""Queueing background work."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone
from django_q.tasks import async_task

from apps.jobs.models import Job, Lane


@dataclass(frozen=True)
class JobKind:
    """`run` and `give_up` are dotted paths. Each takes a subject's primary key, and is called inside a transaction."""

    name: str
    run: str
    give_up: str | None = None
    background: bool = False
    lane: Lane = Lane.MAIN

    @transaction.atomic
    def enqueue(self, team_id: int, subjects: Sequence[int], delay_seconds: float = 0) -> None:
        """Part of the caller's transaction: the jobs exist exactly when their subjects do."""
        common = {"team_id": team_id, "kind": self.name, "background": self.background, "lane": self.lane}
        due_at = timezone.now() + timedelta(seconds=delay_seconds)
        Job.objects.bulk_create((Job(**common, subject=pk, due_at=due_at) for pk in subjects), batch_size=1000)
        if not delay_seconds:  # otherwise the workers' timer finds them
            wake_workers(len(subjects), self.lane)

    @transaction.atomic
    def debounce(self, team_id: int, subject: int, delay_seconds: float) -> None:
        """Like `enqueue`, unless the same job is still waiting. That cannot start until the caller commits."""
        waiting = (
            f"SELECT 1 FROM {Job._meta.db_table} WHERE kind = %s AND subject = %s AND team_id = %s AND attempts = 0"
        )
        with connection.cursor() as cursor:
            cursor.execute(f"{waiting} LIMIT 1 FOR SHARE SKIP LOCKED", [self.name, subject, team_id])
            if not cursor.fetchone():
                self.enqueue(team_id, [subject], delay_seconds)

    def jobs(self) -> QuerySet[Job]:
        return Job.objects.filter(kind=self.name)


def wake_workers(jobs: int, lane: Lane = Lane.MAIN) -> None:
    for _ in range(min(jobs, workers_of(lane))):
        async_task("apps.jobs.runner.work", lane.value, cluster=lane.value)


def workers_of(lane: Lane) -> int:
    return settings.LLM_WORKERS if lane == Lane.LLM else settings.WORKERS
