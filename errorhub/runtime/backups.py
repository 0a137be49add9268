"""A backup is one pg_dump archive. The key is never in it: together they would open every sealed upload."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from django.conf import settings
from django.db import connection
from psycopg import conninfo

from apps.core import keys, pooling
from apps.core.errors import SetupError
from apps.core.models import Installation
from errorhub.runtime import postgres_programs
from errorhub.runtime.database import running_database
from errorhub.runtime.postgres import EmbeddedPostgres


def write(path: Path) -> None:
    """It is one snapshot, so the hub may go on working."""
    pooling.require_direct(connection, "A backup")  # pg_dump's settings would stay behind for the pooler's next client
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as draft:
        try:
            _run("pg_dump", "--format=custom", "--no-owner", "--no-privileges", "--no-comments", f"--file={draft.name}")
            Path(draft.name).replace(path)
        finally:
            Path(draft.name).unlink(missing_ok=True)


def restore(path: Path) -> None:
    """Whole or not at all, and only into an empty database."""
    stored = _run(
        "pg_restore", "--data-only", f"--table={Installation._meta.db_table}", "--file=-", str(path), connects=False
    )
    if keys.check_value(settings.SECRET_KEY) not in stored:
        raise SetupError("This backup was made with another key; give the secret.key that its hub had then with --key.")
    with running_database():
        pooling.require_direct(connection, "A restore")
        if connection.introspection.table_names():
            raise SetupError("The database is not empty; restore into a new data folder or a new database.")
        _run("pg_restore", "--single-transaction", "--no-owner", "--no-privileges", str(path))
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")


def _embedded() -> EmbeddedPostgres:
    return EmbeddedPostgres(settings.DATA_DIR, settings.DOWNLOADS_DIR)


def _program(name: str) -> str:
    """Ours if it is there, since it is new enough for any server that the hub supports."""
    prefix = _embedded().prefix
    if not (prefix / "bin" / name).exists():
        if settings.DATABASE_URL and (found := shutil.which(name)):
            return found
        prefix.parent.mkdir(parents=True, exist_ok=True)
        postgres_programs.install(prefix)
    return str(prefix / "bin" / name)


def _run(name: str, *arguments: str, connects: bool = True) -> str:
    address = conninfo.conninfo_to_dict(settings.DATABASE_URL or _embedded().url)
    # Not among the arguments, which `ps` shows.
    secret = {"PGPASSWORD": str(password)} if (password := address.pop("password", None)) else {}
    target = [f"--dbname={conninfo.make_conninfo('', **address)}"] if connects else []
    done = subprocess.run(
        [_program(name), *target, *arguments], env=os.environ | secret, capture_output=True, text=True
    )
    if done.returncode:
        cause = next(iter(done.stderr.strip().splitlines()), f"{name} failed")
        raise SetupError(f"{cause.rstrip('.')}.")
    return done.stdout
