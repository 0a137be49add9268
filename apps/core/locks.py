"""Postgres's advisory locks, for things that have no single row to lock."""

from apps.core import prepared


def lock(*name: str | int, shared: bool = False) -> None:
    """Holds the lock of this name until the transaction ends. Shared holders do not wait for each other."""
    function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
    prepared.execute(f"SELECT {function}(hashtextextended($1, 0))", repr(name))
