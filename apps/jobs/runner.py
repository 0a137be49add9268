"""Runs jobs, fairly between teams.

An attempt is counted and committed before it starts, so a job that kills its worker runs out of attempts too.
While it runs, its row is locked. Postgres drops that lock when the worker dies, so no lease has to expire.
"""

import logging
import time

from django.db import transaction
from django.utils import timezone
from django.utils.module_loading import import_string
from django_q.brokers import get_broker

from apps.core import prepared
from apps.core.gc_tuning import collect_between_tasks
from apps.jobs import kinds
from apps.jobs.models import Job, Lane, Turn
from apps.jobs.queue import wake_workers, workers_of
from apps.teams.models import Team

MAX_ATTEMPTS = 5

# Doubles with each attempt: 5, 10, 20 and 40 seconds outlast a restart of the database.
FIRST_RETRY_SECONDS = 5

# A task starts jobs for this long, which saves a poll of the broker for each small one and keeps its time-out a job's.
SLICE_SECONDS = 5

JOBS, TURNS = Job._meta.db_table, Turn._meta.db_table

# The oldest job of the team that has waited longest. It does not wait for the disk: if Postgres crashes, the job is
# still there, with one attempt to spare.
CLAIM = f"""
    WITH chosen AS (
        SELECT job.id FROM (
            SELECT id, served_at FROM {Team._meta.db_table} AS team LEFT JOIN {TURNS} ON team_id = id
            ORDER BY served_at NULLS FIRST, id
        ) AS team, LATERAL (
            SELECT id FROM {JOBS} WHERE team_id = team.id AND lane = ANY($1::text[]) AND due_at <= $2
            ORDER BY background, id LIMIT 1 FOR UPDATE SKIP LOCKED
        ) AS job
        ORDER BY team.served_at NULLS FIRST, team.id LIMIT 1
    ), claimed AS (
        UPDATE {JOBS} SET attempts = attempts + 1, due_at = $2 + $3 * 2 ^ least(attempts, $4) * interval '1 second'
        WHERE id = (SELECT id FROM chosen) RETURNING *
    ), served AS (
        INSERT INTO {TURNS} (team_id, served_at, lane) SELECT team_id, $2, lane FROM claimed
        ON CONFLICT (team_id) DO UPDATE SET served_at = excluded.served_at, lane = excluded.lane
    )
    SELECT id, kind, subject, attempts, set_config('synchronous_commit', 'off', true) FROM claimed
"""
HOLD = f"SELECT 1 FROM {JOBS} WHERE id = $1 AND attempts = $2 FOR UPDATE"
FINISH = f"DELETE FROM {JOBS} WHERE id = $1"

logger = logging.getLogger(__name__)


def work(lane: str = Lane.MAIN) -> None:
    """The django-q2 task."""
    deadline = time.monotonic() + SLICE_SECONDS
    while run_next(Lane(lane)):
        collect_between_tasks()  # or a run that is caught in a cycle would stay in memory for minutes or hours
        if time.monotonic() > deadline:
            wake_if_needed(Lane(lane))
            return


@transaction.atomic
def wake_if_needed(lane: Lane = Lane.MAIN) -> None:
    """Also called on a timer, for jobs whose retry has come due or whose task was lost."""
    if not get_broker(lane.value).queue_size():
        due = Job.objects.filter(due_at__lte=timezone.now(), lane=lane).select_for_update(skip_locked=True)
        wake_workers(len(due.values_list("pk")[: workers_of(lane)]), lane)


def run_next(lane: Lane | None = None) -> bool:
    """Whether there was a job to run, in this lane or in any."""
    lanes = [lane.value] if lane else Lane.values
    if not (claimed := prepared.execute(CLAIM, lanes, timezone.now(), FIRST_RETRY_SECONDS, MAX_ATTEMPTS)):
        return False
    [(pk, name, subject, attempts, _)] = claimed
    try:
        with transaction.atomic():
            if prepared.execute(HOLD, pk, attempts):
                kind = kinds.BY_NAME[name]
                if attempts > MAX_ATTEMPTS:
                    logger.error("Gave up on %s %d after %d attempts.", name, subject, MAX_ATTEMPTS)
                if function := kind.give_up if attempts > MAX_ATTEMPTS else kind.run:
                    import_string(function)(subject)
                prepared.execute(FINISH, pk)
    except Exception:
        logger.exception("Attempt %d at %s %d failed.", attempts, name, subject)
    return True
