"""Brings a database from nothing to migrated, and says in one sentence what stands in the way."""

import contextlib
from collections.abc import Iterator

from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, OperationalError, connection, connections
from django.db.migrations.executor import MigrationExecutor

from apps.core.errors import SetupError
from apps.core.models import Installation
from errorhub import paths
from errorhub.runtime import rotation
from errorhub.runtime.postgres import EmbeddedPostgres

# The first release with halfvec.
MIN_PGVECTOR = (0, 7)

# Any number will do, so long as every process that migrates uses the same.
MIGRATION_LOCK = 0x4552524F52485542


@contextlib.contextmanager
def open_hub(migrate: bool = True) -> Iterator[EmbeddedPostgres | None]:
    """What every command runs in. Yields the embedded Postgres, or None when DATABASE_URL names another."""
    paths.prepare_data_dir(with_key=True)
    settings.SECRET_KEY = paths.read_key()
    with running_database() as postgres:
        if migrate:
            _prepare()
            rotation.finish_interrupted()
            Installation.check_key()
        yield postgres


@contextlib.contextmanager
def running_database() -> Iterator[EmbeddedPostgres | None]:
    postgres = None if settings.DATABASE_URL else EmbeddedPostgres(settings.DATA_DIR, settings.DOWNLOADS_DIR)
    with postgres.in_use() if postgres else contextlib.nullcontext():
        try:
            yield postgres
        finally:
            connection.close()


def _prepare() -> None:
    try:
        connection.ensure_connection()
    except OperationalError as error:
        cause = str(error).splitlines()[0].rpartition("failed: ")[2].removeprefix("FATAL:").strip().rstrip(".")
        raise SetupError(f"Could not connect to the database in DATABASE_URL: {cause}.") from error
    with _migration_lock():
        _require_utf8()
        _require_pgvector()
        _migrate()


@contextlib.contextmanager
def _migration_lock() -> Iterator[None]:
    """Held by a transaction on a connection of its own, since a pooler may give a session's lock to anyone."""
    with contextlib.closing(connections.create_connection(connection.alias)) as holder:
        holder.set_autocommit(False)
        holder.cursor().execute("SELECT pg_advisory_xact_lock(%s)", [MIGRATION_LOCK])
        yield


def _require_utf8() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SHOW server_encoding")
        [encoding] = cursor.fetchone()
    if encoding != "UTF8":
        raise SetupError(f"The database's encoding is {encoding}, and the hub needs one created with ENCODING 'UTF8'.")


def _require_pgvector() -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT default_version, installed_version FROM pg_available_extensions WHERE name = 'vector'")
        available, installed = cursor.fetchone() or (None, None)
        if available is None:
            raise SetupError("This Postgres server has no pgvector; install it there, or unset DATABASE_URL.")
        version = installed or available
        if tuple(map(int, version.split(".")[:2])) < MIN_PGVECTOR:
            raise SetupError(f"This database has pgvector {version}, and the hub needs 0.7 or newer.")
        if not installed:
            try:
                cursor.execute("CREATE EXTENSION vector")
            except DatabaseError as error:
                raise SetupError(
                    "The database user may not enable pgvector; have a superuser run CREATE EXTENSION vector there."
                ) from error


def _migrate() -> None:
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        call_command("migrate", verbosity=0)
