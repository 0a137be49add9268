"""Postgres's advisory locks, for things that have no single row to lock."""

from django.db import connection


def lock(*name: str | int, shared: bool = False) -> None:
    """Holds the lock of this name until the transaction ends. Shared holders do not wait for each other."""
    function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {function}(hashtextextended(%s, 0))", [repr(name)])
