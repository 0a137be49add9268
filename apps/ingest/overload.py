"""When a team's backlog nears its limit, the hub sheds the steps of runs that did not fail. They still count.

Redacting is most of what such a run costs, so the backlog then drains several times as fast.
"""

import functools
import time

from django.utils import timezone

from apps.core import limits, prepared
from apps.ingest.models import Shedding
from apps.jobs.models import Job, Lane

# Of the limit on the backlog. An unknown run comes later, since it may yet turn out to have failed.
PASSED_FROM, UNKNOWN_FROM = 0.5, 0.75

SHED = "The hub was overloaded, so a run that did not fail was counted, and its steps were not kept."

COUNT = f"""
    INSERT INTO {Shedding._meta.db_table} AS shed (team_id, runs, last_at) VALUES ($1, 1, $2)
    ON CONFLICT (team_id) DO UPDATE SET runs = shed.runs + 1, last_at = excluded.last_at
"""


def sheds(team_id: int, *, has_passed: bool) -> bool:
    least = (PASSED_FROM if has_passed else UNKNOWN_FROM) * limits.MAX_BACKLOG_RUNS
    return _backlog(team_id, int(time.monotonic())) > least


def count(team_id: int) -> None:
    """Do it last: the team's other runs wait for this row until the caller commits."""
    prepared.execute(COUNT, team_id, timezone.now())


@functools.lru_cache(maxsize=256)
def _backlog(team_id: int, second: int) -> int:
    """Counted once a second at most. A trace that is still arriving is not waiting for a worker."""
    return Job.objects.filter(team=team_id, lane=Lane.MAIN, background=False, due_at__lte=timezone.now()).count()
