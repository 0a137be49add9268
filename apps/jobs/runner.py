"""Runs jobs, fairly between teams.

An attempt is counted and committed before it starts, so a job that kills its worker runs out of attempts too.
While it runs, its row is locked. Postgres drops that lock when the worker dies, so no lease has to expire.
"""

import logging
import time
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone
from django.utils.module_loading import import_string
from django_q.brokers import get_broker

from apps.jobs import kinds
from apps.jobs.models import Job, Lane, Turn
from apps.jobs.queue import wake_workers, workers_of
from apps.teams.models import Team

MAX_ATTEMPTS = 5

# Doubles with each attempt: 5, 10, 20 and 40 seconds outlast a restart of the database.
FIRST_RETRY_SECONDS = 5

# A task starts jobs for this long, which saves a poll of the broker for each small one and keeps its time-out a job's.
SLICE_SECONDS = 2

logger = logging.getLogger(__name__)


def work(lane: str = Lane.MAIN) -> None:
    """The django-q2 task."""
    deadline = time.monotonic() + SLICE_SECONDS
    while run_next(Lane(lane)):
        if time.monotonic() > deadline:
            wake_if_needed(Lane(lane))
            return


@transaction.atomic
def wake_if_needed(lane: Lane = Lane.MAIN) -> None:
    """Also called on a timer, for jobs whose retry has come due or whose task was lost."""
    if not get_broker(lane.value).queue_size():
        wake_workers(len(_due(lane).select_for_update(skip_locked=True).values_list("pk")[: workers_of(lane)]), lane)


def run_next(lane: Lane | None = None) -> bool:
    """Whether there was a job to run, in this lane or in any."""
    job = _claim(lane)
    if job is None:
        return False
    try:
        with transaction.atomic():
            if Job.objects.select_for_update().filter(pk=job.pk, attempts=job.attempts).first():
                kind = kinds.BY_NAME[job.kind]
                if job.attempts > MAX_ATTEMPTS:
                    logger.error("Gave up on %s after %d attempts.", job, MAX_ATTEMPTS)
                if function := kind.give_up if job.attempts > MAX_ATTEMPTS else kind.run:
                    import_string(function)(job.subject)
                Job.objects.filter(pk=job.pk).delete()
    except Exception:
        logger.exception("Attempt %d at %s failed.", job.attempts, job)
    return True


def _due(lane: Lane | None) -> QuerySet[Job]:
    return Job.objects.filter(due_at__lte=timezone.now(), lane__in=[lane] if lane else list(Lane))


@transaction.atomic
def _claim(lane: Lane | None) -> Job | None:
    waiting = Team.objects.filter(Exists(_due(lane).filter(team=OuterRef("pk"))))
    for team_id in waiting.order_by(F("turn__served_at").asc(nulls_first=True), "pk").values_list("pk", flat=True):
        queue = _due(lane).filter(team_id=team_id).order_by("background", "pk")
        if job := queue.select_for_update(skip_locked=True).first():
            now = timezone.now()
            job.due_at = now + timedelta(seconds=FIRST_RETRY_SECONDS * 2 ** min(job.attempts, MAX_ATTEMPTS))
            job.attempts += 1
            job.save(update_fields=["attempts", "due_at"])
            Turn.objects.bulk_create(
                [Turn(team_id=team_id, served_at=now, lane=job.lane)],
                update_conflicts=True,
                unique_fields=["team"],
                update_fields=["served_at", "lane"],
            )
            return job
    return None
