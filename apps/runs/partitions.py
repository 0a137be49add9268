"""A partition of the table of runs for each month. One more takes the rows that fit no other, so no run is refused."""

import logging
from datetime import UTC, datetime
from itertools import pairwise

from django.conf import settings
from django.db import connection, transaction
from django.utils import timezone

from apps.runs.models import RunText

TABLE = "runs_run"
MONTHS_AHEAD = 2

# A partition that has been thinned gets this after its name.
KEPT = "_kept"
WHOLE_MONTHS = f"""
    SELECT relname FROM pg_inherits JOIN pg_class ON oid = inhrelid
    WHERE inhparent = '{TABLE}'::regclass AND relname ~ '_[0-9]{{4}}_[0-9]{{2}}$' ORDER BY relname
"""

logger = logging.getLogger(__name__)


@transaction.atomic
def add_coming() -> None:
    """Attaching a table lets runs be read and written meanwhile, which creating it as a partition would not."""
    starts = [_month_start(ahead) for ahead in range(MONTHS_AHEAD + 2)]
    with connection.cursor() as cursor:
        for start, end in pairwise(starts):
            name = f"{TABLE}_{start:%Y_%m}"
            strays = f"SELECT FROM {TABLE}_other WHERE created_at >= %s AND created_at < %s"
            cursor.execute(f"SELECT to_regclass(%s) IS NULL AND NOT EXISTS ({strays})", [name, start, end])
            if cursor.fetchone()[0]:
                cursor.execute("SET LOCAL lock_timeout = '2s'")  # it is tried again in an hour
                cursor.execute(f"CREATE TABLE {name} (LIKE {TABLE} INCLUDING CONSTRAINTS)")
                cursor.execute(f"ALTER TABLE {TABLE} ATTACH PARTITION {name} FOR VALUES FROM ('{start}') TO ('{end}')")


def drop_old() -> None:
    """A month's rows go at once, which deleting them would take hours and a vacuum to do. Their tallies stay."""
    if not settings.RUN_MONTHS:
        return
    with connection.cursor() as cursor:
        cursor.execute(WHOLE_MONTHS)
        names = [name for (name,) in cursor.fetchall()]
    for name in names:
        start = datetime.strptime(name, f"{TABLE}_%Y_%m").replace(tzinfo=UTC)
        if start < _month_start(-settings.RUN_MONTHS):
            _replace(name, start, _month_start(1, start))


@transaction.atomic
def _replace(name: str, start: datetime, end: datetime) -> None:
    """With one of the runs that an incident or a text still needs. All runs are locked while those are copied."""
    with_text = f"SELECT run_id FROM {RunText._meta.db_table} WHERE created_at >= '{start}' AND created_at < '{end}'"
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL lock_timeout = '10s'")  # it is tried again in an hour
        cursor.execute(f"ALTER TABLE {TABLE} DETACH PARTITION {name}")
        cursor.execute(f"CREATE TABLE {name}{KEPT} (LIKE {TABLE} INCLUDING CONSTRAINTS)")
        for needed in ("incident_id IS NOT NULL", f"incident_id IS NULL AND id IN ({with_text})"):
            cursor.execute(f"INSERT INTO {name}{KEPT} SELECT * FROM {name} WHERE {needed}")
        cursor.execute(f"DROP TABLE {name}")
        cursor.execute(f"ALTER TABLE {TABLE} ATTACH PARTITION {name}{KEPT} FOR VALUES FROM ('{start}') TO ('{end}')")
    logger.info("Dropped the runs of %s, apart from those that an incident or a text needs.", f"{start:%B %Y}")


def _month_start(ahead: int, of: datetime | None = None) -> datetime:
    of = of or timezone.now()
    year, month = divmod(12 * of.year + of.month - 1 + ahead, 12)
    return datetime(year, month + 1, 1, tzinfo=UTC)
