"""The embedded Postgres. It listens only on a socket in a private folder, and runs while any command uses it."""

import contextlib
import fcntl
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import psycopg
from filelock import FileLock

from apps.core.errors import SetupError
from errorhub.runtime.postgres_account import Account

ROLE = "errorhub"

# macOS allows a socket path of 103 bytes, and Postgres adds 20 for its file names.
MAX_SOCKET_FOLDER_BYTES = 80

# Recovery after a crash replays the write-ahead log first.
START_SECONDS = 120

OPTIONS = {
    "listen_addresses": "",
    "shared_buffers": "1GB",  # what searches read at 100,000 incidents; taken only as it is used
    "default_toast_compression": "lz4",  # the usual one takes five times as long to store a run
    "jit": "off",  # compiling takes longer than the hub's queries do
    "log_min_error_statement": "panic",  # a failed statement would be logged with its values
    "log_error_verbosity": "terse",
}


class EmbeddedPostgres:
    def __init__(self, data_dir: Path, downloads_dir: Path) -> None:
        self.data_dir = data_dir
        self.home = data_dir / "postgres"
        self.cluster = self.home / "data"
        self.log = data_dir / "postgres.log"
        self.prefix = downloads_dir / "postgres-18"
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def socket_folder(self) -> Path:
        path = os.fsencode(self.home)
        if len(path) <= MAX_SOCKET_FOLDER_BYTES and not set(path) & set(b',"'):  # Postgres reads the path as a list
            return self.home
        return Path("/tmp", f"errorhub-{hashlib.sha256(path).hexdigest()[:16]}")

    @property
    def url(self) -> str:
        return f"postgresql://{ROLE}@{quote(str(self.socket_folder), safe='')}:5432/postgres"

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """Start Postgres unless another command has, and stop it when the last one leaves."""
        with (self.data_dir / "postgres.users").open("w") as users:
            try:
                with self._starting_or_stopping():
                    fcntl.flock(users, fcntl.LOCK_SH)
                self.ensure_running()
                yield
            finally:
                with self._starting_or_stopping(), contextlib.suppress(BlockingIOError):
                    fcntl.flock(users, fcntl.LOCK_UN)
                    fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    self._stop()

    def ensure_running(self) -> None:
        with self._starting_or_stopping():
            if self._answers():
                return
            account = Account.for_folder(self.home)
            self._prepare(account)
            if not self.cluster.exists():
                self._create_cluster(account)
            self._start(account)

    def _starting_or_stopping(self) -> FileLock:
        return FileLock(self.data_dir / "postgres.lock")

    def _answers(self) -> bool:
        return psycopg.pq.PGconn.ping(self.url.encode()) == psycopg.pq.Ping.OK

    def _prepare(self, account: Account) -> None:
        from errorhub.runtime import postgres_programs  # py-rattler is slow to import, and the settings import this

        account.open_the_way_to(self.data_dir)
        self.prefix.parent.mkdir(parents=True, exist_ok=True)
        account.open_the_way_to(self.prefix.parent)
        strict_umask = os.umask(0o022)  # the account must be able to run what root installs
        try:
            postgres_programs.install(self.prefix)
        finally:
            os.umask(strict_umask)
        account.make_private_folder(self.home)
        account.make_private_folder(self.socket_folder)

    def _create_cluster(self, account: Account) -> None:
        """Built beside its place and then renamed, so that an interrupted first start leaves nothing half made."""
        draft = self.home / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        locale = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
        options = [f"--username={ROLE}", "--auth=trust", "--encoding=UTF8", f"--locale={locale}"]
        if self._spawn(account, "initdb", "--pgdata", str(draft), *options).wait():
            raise SetupError(f"Postgres could not create its database; {self.log} says why.")
        draft.rename(self.cluster)

    def _start(self, account: Account) -> None:
        if self._process is None or self._process.poll() is not None:
            options = [f"--{name}={value}" for name, value in OPTIONS.items()]
            self._process = self._spawn(
                account, "postgres", "-D", str(self.cluster), "-k", str(self.socket_folder), *options
            )
        deadline = time.monotonic() + START_SECONDS
        while not self._answers():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise SetupError(f"Postgres did not start; {self.log} says why.")
            time.sleep(0.05)

    def _spawn(self, account: Account, program: str, *arguments: str) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            return subprocess.Popen(
                [self.prefix / "bin" / program, *arguments],
                cwd=self.home,
                env={"LC_ALL": "C"},  # none of the hub's secrets, and no PG* variable of the user's
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C must reach it last
                **account.process_options(),
            )

    def _stop(self) -> None:
        pid_file = self.cluster / "postmaster.pid"
        if self._process and self._process.poll() is None:
            self._process.send_signal(signal.SIGINT)
            self._process.wait()
        elif self._answers():  # so the file is not a stale one that names some other process
            os.kill(int(pid_file.read_text().split()[0]), signal.SIGINT)
            deadline = time.monotonic() + START_SECONDS
            while pid_file.exists() and time.monotonic() < deadline:
                time.sleep(0.05)
