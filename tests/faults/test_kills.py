"""Two web processes and two worker clusters on one Postgres, all killed again and again during 1,000 uploads."""

import contextlib
import itertools
import os
import random
import signal
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
from django.conf import settings

from apps.core.errors import SetupError
from errorhub.runtime.postgres import EmbeddedPostgres
from errorhub_client import Client, HubError
from tests.support.hub import Hub, eventually
from tests.support.runs import run

UPLOADS = 1000
PATIENCE_SECONDS = 420

# Workers open a sealed upload with zlib, so this kills the one that opens the poisoned upload.
POISON = """
import os, zlib
_decompress = zlib.decompress
def decompress(*arguments):
    data = _decompress(*arguments)
    return os.kill(os.getpid(), 9) if b"deadly" + b" run" in data else data
zlib.decompress = decompress
"""


def kill(pids):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    return len(pids)


def test_every_acknowledged_upload_ends_as_exactly_one_incident(postgres, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(POISON)
    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        database = EmbeddedPostgres(home, settings.DOWNLOADS_DIR)
        stack.enter_context(database.in_use())
        shared = {"DATABASE_URL": database.url, "ERRORHUB_SECRET_KEY": settings.SECRET_KEY, "PYTHONPATH": str(tmp_path)}
        hubs = [stack.enter_context(Hub(**shared)) for _ in range(4)]
        hubs[0].output("migrate")
        token = hubs[0].output("token", "acme/runs")
        webs, clusters = [hub.start("web") for hub in hubs[:2]], [hub.start("worker") for hub in hubs[2:]]
        clients = [Client(hub.url, token, timeout=30, retries=0) for hub in webs]
        for client in clients:
            client.push(run("Warming up."))

        def kill_postgres():
            postmaster = int((database.cluster / "postmaster.pid").read_text().split()[0])
            kill([postmaster, *map(int, Path(f"/proc/{postmaster}/task/{postmaster}/children").read_text().split())])
            time.sleep(2)
            eventually(lambda: _restarted(database))
            return 1

        def kill_a_busy_worker():
            looks = (pid for _ in range(50) for cluster in clusters for pid in cluster.named("qcluster .* processing"))
            return kill(list(itertools.islice(looks, 1)))

        rng, killed, sent_all = random.Random(1), Counter(), threading.Event()
        faults = {
            "a web process": lambda: kill(rng.choice(webs).named("gunicorn: worker")),
            "a busy worker": kill_a_busy_worker,
            "a whole cluster": lambda: kill(rng.choice(clusters).named("qcluster")),
            "Postgres": kill_postgres,
        }

        def wreck():
            while not sent_all.is_set():
                for name, fault in faults.items():
                    time.sleep(8)
                    killed[name] += fault() > 0

        def send(number):
            time.sleep(0.25)
            while True:
                with contextlib.suppress(HubError):
                    return rng.choice(clients).upload(run(f"Run number {number} failed.", trace_id=f"t{number}"))["id"]
                time.sleep(0.2)

        time.sleep(10)
        assert kill([pid for cluster in clusters for pid in cluster.named("qcluster .* idle")]) == 2
        poisoned = clients[0].upload(run("A deadly run."))["id"]
        with ThreadPoolExecutor(5) as pool:
            wrecking = pool.submit(wreck)
            acknowledged = list(pool.map(send, range(UPLOADS)))
            sent_all.set()
            wrecking.result()

        patient = Client(webs[0].url, token, retries=10)
        ended = [patient.wait_for(upload, PATIENCE_SECONDS) for upload in acknowledged]
        assert Counter((upload["status"], len(upload["incidents"])) for upload in ended) == {("ready", 1): UPLOADS}
        assert patient.wait_for(poisoned, PATIENCE_SECONDS)["status"] == "held"
        with psycopg.connect(database.url) as connection:
            counts = "SELECT (SELECT count(*) FROM incidents_incident), (SELECT count(*) FROM incidents_occurrence)"
            assert connection.execute(counts).fetchone() == (UPLOADS + 1, UPLOADS + 1)
        assert min(killed[name] for name in faults) >= 1
        assert all("may be wedged" in cluster.log.read_text() for cluster in clusters)
        assert [hub.process.poll() for hub in hubs] == [None] * 4
        print(dict(killed))


def _restarted(database):
    """As the database's own supervisor would. Its last processes may still be ending."""
    with contextlib.suppress(SetupError):
        database.ensure_running()
        return True
    return False
