"""Postgres as an operator would set it up: a primary, a streaming replica, and PgBouncer."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest
from django.conf import settings

from errorhub.runtime.postgres import ROLE, EmbeddedPostgres
from errorhub.runtime.postgres_account import Account
from tests.support.hub import eventually

POOLER = """
[databases]
postgres = host={host} port=5432 user={role}
[pgbouncer]
unix_socket_dir = {folder}
listen_port = 6432
auth_type = any
pool_mode = transaction
default_pool_size = 8
server_round_robin = 1
"""


@contextlib.contextmanager
def server(following=None):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        database = EmbeddedPostgres(Path(folder), settings.DOWNLOADS_DIR)
        if following:
            database._prepare(account := Account.for_folder(database.home))
            options = ["--pgdata", str(database.cluster), "--write-recovery-conf", "--checkpoint=fast"]
            assert not database._spawn(account, "pg_basebackup", "--dbname", following.url, *options).wait()
        with database.in_use():
            yield database


def either(*servers):
    """The address of whichever takes writes."""
    hosts = quote(",".join(str(each.socket_folder) for each in servers), safe="")
    return f"postgresql://{ROLE}@/postgres?host={hosts}&target_session_attrs=read-write"


def processes(database):
    postmaster = int((database.cluster / "postmaster.pid").read_text().split()[0])
    return [postmaster, *map(int, Path(f"/proc/{postmaster}/task/{postmaster}/children").read_text().split())]


def ask(url, sql):
    with psycopg.connect(url, autocommit=True) as connection:
        return connection.execute(sql).fetchone()[0]


@contextlib.contextmanager
def pooler(database):
    """Its URL. Each transaction gets the next of its connections, so nothing can rely on having the same."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")
    if program is None and not os.environ.get("CI"):
        pytest.skip("install PgBouncer to run this test")
    account, folder = Account.for_folder(database.home), database.socket_folder
    (folder / "pooler.ini").write_text(POOLER.format(host=folder, folder=folder, role=ROLE))
    with subprocess.Popen([program, "-q", folder / "pooler.ini"], **account.process_options()) as process:
        try:
            eventually((folder / ".s.PGSQL.6432").exists)
            yield database.url.replace(":5432", ":6432")
        finally:
            process.kill()
