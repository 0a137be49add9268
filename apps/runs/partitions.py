"""A partition of the table of runs for each month. One more takes the rows that fit no other, so no run is refused."""

from datetime import UTC, datetime
from itertools import pairwise

from django.db import connection, transaction
from django.utils import timezone

TABLE = "runs_run"
MONTHS_AHEAD = 2


@transaction.atomic
def add_coming() -> None:
    """Attaching a table lets runs be read and written meanwhile, which creating it as a partition would not."""
    now = timezone.now()
    months = [divmod(12 * now.year + now.month - 1 + ahead, 12) for ahead in range(MONTHS_AHEAD + 2)]
    starts = [datetime(year, month + 1, 1, tzinfo=UTC) for year, month in months]
    with connection.cursor() as cursor:
        for start, end in pairwise(starts):
            name = f"{TABLE}_{start:%Y_%m}"
            strays = f"SELECT FROM {TABLE}_other WHERE created_at >= %s AND created_at < %s"
            cursor.execute(f"SELECT to_regclass(%s) IS NULL AND NOT EXISTS ({strays})", [name, start, end])
            if cursor.fetchone()[0]:
                cursor.execute("SET LOCAL lock_timeout = '2s'")  # it is tried again in an hour
                cursor.execute(f"CREATE TABLE {name} (LIKE {TABLE} INCLUDING CONSTRAINTS)")
                cursor.execute(f"ALTER TABLE {TABLE} ATTACH PARTITION {name} FOR VALUES FROM ('{start}') TO ('{end}')")
