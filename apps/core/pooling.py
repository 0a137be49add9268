"""What changes behind a pooler such as PgBouncer, where each transaction may get another of Postgres's processes."""

from typing import Any

from django.db.backends.base.base import BaseDatabaseWrapper

from apps.core.errors import SetupError

IS_POOLED = "DISABLE_SERVER_SIDE_CURSORS"  # Django's own setting for it, since such a cursor outlives its transaction


def notice(connection: BaseDatabaseWrapper, **kwargs: Any) -> None:
    """Called for each new connection. A pooler makes up the process id that it tells its clients."""
    raw = connection.connection
    with connection.wrap_database_errors:
        [backend] = raw.execute("SELECT pg_backend_pid()").fetchone()
        connection.settings_dict[IS_POOLED] = backend != raw.info.backend_pid
        if backend == raw.info.backend_pid:  # or Postgres would plan a prepared query anew for each list of ids
            raw.execute("SET plan_cache_mode = force_generic_plan")


def is_pooled(connection: BaseDatabaseWrapper) -> bool:
    connection.ensure_connection()
    return bool(connection.settings_dict[IS_POOLED])


def require_direct(connection: BaseDatabaseWrapper, work: str) -> None:
    if is_pooled(connection):
        raise SetupError(f"{work} cannot go through a pooler; for this command, point DATABASE_URL at Postgres itself.")
