"""Reading from a replica, and never from one that lacks a change which was committed before the read began.

The primary stamps a row with the time, and the replica is used once it shows that stamp. It replays in the order of
commits, so by then it has whatever was unshared, hidden or deleted. A server that follows another primary, or a former
one, never shows the stamp.
"""

import logging
import random
import time
from collections.abc import Callable
from contextvars import ContextVar
from datetime import datetime
from typing import Any, TypeVar

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, DatabaseError, InterfaceError, OperationalError, connections
from django.db.backends.base.base import BaseDatabaseWrapper

Result = TypeVar("Result")

# Stamps that are written at once take different rows, so none waits for another's commit. A row's
# stamp rises even if the clock is set back.
SLOTS = 16
STAMP = """
    INSERT INTO core_stamp (slot, written_at) VALUES (%s, clock_timestamp())
    ON CONFLICT (slot) DO UPDATE SET written_at = greatest(clock_timestamp(), core_stamp.written_at + '1 microsecond')
    RETURNING written_at
"""
SHOWS_STAMP = "SELECT 1 FROM core_stamp WHERE slot = %s AND written_at >= %s"

PATIENCE_SECONDS, PAUSE_SECONDS = 0.1, 0.002
REST_SECONDS = 5  # for a replica that was behind, or did not answer

logger = logging.getLogger(__name__)

_alias = ContextVar("database for reading", default=DEFAULT_DB_ALIAS)
_resting_until: dict[str, float] = {}


def alias() -> str:
    return _alias.get()


def connection() -> BaseDatabaseWrapper:
    """For SQL that only reads."""
    return connections[alias()]


def read(work: Callable[[], Result]) -> Result:
    """`work` changes nothing, since it runs again on the primary if the replica fails."""
    ready = [name for name in settings.REPLICAS if _resting_until.get(name, 0) <= time.monotonic()]
    if not ready or alias() != DEFAULT_DB_ALIAS or connections[DEFAULT_DB_ALIAS].in_atomic_block:
        return work()
    if is_current(replica := random.choice(ready)):
        before = _alias.set(replica)
        try:
            return work()
        except (OperationalError, InterfaceError):  # also when its replay cancels the query
            connections[replica].close()
        finally:
            _alias.reset(before)
    logger.warning("The %s is behind or does not answer, so the primary answers for it.", replica)
    _resting_until[replica] = time.monotonic() + REST_SECONDS
    return work()


def is_current(replica: str) -> bool:
    stamp = _stamp()
    try:
        return _shows(replica, stamp)
    except (DatabaseError, InterfaceError):  # it is down, or has none of the hub's tables
        connections[replica].close()
        return False


def _stamp() -> tuple[int, datetime]:
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(STAMP, [slot := random.randrange(SLOTS)])
        return slot, cursor.fetchone()[0]


def _shows(replica: str, stamp: tuple[int, datetime]) -> bool:
    with connections[replica].cursor() as cursor:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            cursor.execute(SHOWS_STAMP, stamp)
            if (is_shown := cursor.fetchone() is not None) or time.monotonic() > deadline:
                return is_shown
            time.sleep(PAUSE_SECONDS)


class Router:
    def db_for_read(self, model: Any, **hints: Any) -> str:
        return alias()

    def db_for_write(self, model: Any, **hints: Any) -> str:
        return DEFAULT_DB_ALIAS

    def allow_relation(self, *rows: Any, **hints: Any) -> bool:
        return True

    def allow_migrate(self, db: str, *names: Any, **hints: Any) -> bool:
        return db == DEFAULT_DB_ALIAS
