"""Room on the disk of the embedded Postgres. The hub cannot see that of any other."""

import shutil
from typing import NamedTuple

import psycopg
from django.conf import settings

from apps.core import limits
from apps.core.errors import DiskFull, NoDatabase, Refusal

LOW_SHARE, NEVER_LOW_BYTES = 0.1, 20 * 1024 * limits.MB
ADVICE = "Free some space, or have teams keep runs for fewer days."


class Room(NamedTuple):
    free: int
    total: int

    @property
    def is_full(self) -> bool:
        return self.free < limits.MIN_FREE_MB * limits.MB

    @property
    def is_low(self) -> bool:
        return self.free < max(2 * limits.MIN_FREE_MB * limits.MB, min(LOW_SHARE * self.total, NEVER_LOW_BYTES))

    @property
    def trouble(self) -> str:
        if self.is_full:
            return f"The disk is full, so the hub takes no new runs. {ADVICE}"
        return f"The disk is nearly full. {ADVICE}" if self.is_low else ""

    def __str__(self) -> str:
        return f"{self.free / 1e9:,.1f} of {self.total / 1e9:,.1f} GB are free"


def room() -> Room | None:
    if settings.DATABASE_URL:
        return None
    usage = shutil.disk_usage(settings.DATA_DIR)
    return Room(usage.free, usage.total)


def require_room(size: int = 0) -> None:
    """For so many new bytes, which are written twice: to the log, and to their table."""
    if (found := room()) and found._replace(free=found.free - 2 * size).is_full:
        raise DiskFull


def refusal_for(error: Exception) -> Refusal:
    """For a database's error. Postgres stops when it cannot write its log, and then says nothing at all."""
    is_full = isinstance(error.__cause__, psycopg.errors.DiskFull) or ((found := room()) and found.is_full)
    return DiskFull() if is_full else NoDatabase()
