"""Two web processes and two worker clusters on one Postgres, killed again and again amid runs, outcomes and alerts."""

import contextlib
import itertools
import random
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
from tests.support import servers
from tests.support.hub import Hub, eventually, kill
from tests.support.receivers import Receiver
from tests.support.runs import run

UPLOADS, LONG_UPLOADS = 100, 1000
PATIENCE_SECONDS = 420
FAULTS = ["KeyError: 'till'", "TimeoutError: the bank is slow", "PermissionError: the vault is shut"]
TOLD = """
    SELECT alert.uid, status FROM alerts_alert AS alert LEFT JOIN alerts_delivery_alerts ON alert_id = alert.id
    LEFT JOIN alerts_delivery AS delivery ON delivery.id = delivery_id
"""

# Workers open a sealed upload with zstandard, so this kills the one that opens the poisoned upload.
POISON = """
import os, zstandard
_decompress = zstandard.decompress
def decompress(*arguments):
    data = _decompress(*arguments)
    return os.kill(os.getpid(), 9) if b"deadly" + b" run" in data else data
zstandard.decompress = decompress
"""


def test_all_that_is_acknowledged_counts_exactly_once_and_no_alert_is_lost(postgres, tmp_path, pytestconfig):
    is_long = pytestconfig.getoption("long")
    least, pause = (LONG_UPLOADS, 8) if is_long else (UPLOADS, 4)
    (tmp_path / "sitecustomize.py").write_text(POISON)
    with contextlib.ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        database = EmbeddedPostgres(home, settings.DOWNLOADS_DIR)
        stack.enter_context(database.in_use())
        shared = {"DATABASE_URL": database.url, "ERRORHUB_SECRET_KEY": settings.SECRET_KEY, "PYTHONPATH": str(tmp_path)}
        shared["ERRORHUB_ALERT_HOSTS"], hook = "127.0.0.1", stack.enter_context(Receiver())
        hubs = [stack.enter_context(Hub(**shared)) for _ in range(4)]
        hubs[0].output("migrate")
        token = hubs[0].output("token", "acme/runs")
        webs, clusters = [hub.start("web") for hub in hubs[:2]], [hub.start("worker") for hub in hubs[2:]]
        clients = [Client(hub.url, token, timeout=30, retries=0) for hub in webs]
        clients[0].request("POST", "channels", {"kind": "webhook", "url": hook.url})
        for client in clients:
            client.push(run("Warming up."))

        def kill_postgres():
            kill(servers.processes(database))
            time.sleep(2)
            eventually(lambda: _restarted(database))
            return 1

        def kill_a_busy_worker():
            looks = (pid for _ in range(50) for cluster in clusters for pid in cluster.named("qcluster .* processing"))
            return kill(list(itertools.islice(looks, 1)))

        rng = random.Random(1)
        faults = {
            "a web process": lambda: kill(rng.choice(webs).named("gunicorn: worker")),
            "a busy worker": kill_a_busy_worker,
            "a whole cluster": lambda: kill(rng.choice(clusters).named("qcluster")),
            "a notifier": lambda: kill(rng.choice(clusters).named("notifier")),
            "Postgres": kill_postgres,
        }

        def insist(request):
            while True:
                with contextlib.suppress(HubError):
                    return request(rng.choice(clients))
                time.sleep(0.2)

        def send(number):
            """A failed run, and one that passes by an outcome which may come before it or after."""
            time.sleep(0.5)
            unknown = run(f"Run number {number} went on.", trace_id=f"u{number}")
            insist(lambda client: client.upload(unknown, outcome="unknown"))
            insist(lambda client: client.add_outcome("passed", trace_id=f"u{number}"))
            failed = run(f"Run number {number} failed.", {"error": FAULTS[number % len(FAULTS)]}, trace_id=f"t{number}")
            return insist(lambda client: client.upload(failed))["id"]

        time.sleep(10)
        assert kill([pid for cluster in clusters for pid in cluster.named("qcluster .* idle")]) == 2
        poisoned = clients[0].upload(run("A deadly run."))["id"]
        acknowledged = _sent_during(faults, send, least, pause)
        sent = len(acknowledged)

        if not is_long:  # the pauses between the poisoned upload's attempts add up to five minutes
            _hurry_jobs(database)
        patient = Client(webs[0].url, token, retries=10)
        ended = [patient.wait_for(upload, PATIENCE_SECONDS) for upload in acknowledged]
        assert Counter((upload["status"], len(upload["incidents"])) for upload in ended) == {("ready", 1): sent}
        assert patient.wait_for(poisoned, PATIENCE_SECONDS)["status"] == "held"
        with psycopg.connect(database.url) as connection:
            counts = "SELECT (SELECT count(*) FROM incidents_incident), (SELECT count(*) FROM incidents_occurrence)"
            assert connection.execute(counts).fetchone() == (sent + 1, sent + 1)
            total = patient.rates()["total"]
            assert (total["passed"], total["failed"], total["unknown"]) == (sent, sent + 1, 0)
            untold = (
                "SELECT 1 FROM history_event WHERE is_due UNION SELECT 1 FROM alerts_delivery WHERE status = 'queued'"
            )
            eventually(lambda: not connection.execute(untold).fetchone())
            alerts = connection.execute(TOLD).fetchall()
        received = "".join(request.headers["webhook-id"] + request.body.decode() for request in hook.requests)
        assert alerts
        assert [uid for uid, status in alerts if status != "dropped" and uid not in received] == []
        assert all("may be wedged" in cluster.log.read_text() for cluster in clusters)
        assert [hub.process.poll() for hub in hubs] == [None] * 4


def _sent_during(faults, send, least, pause):
    """The uploads that were acknowledged. It goes on until there are enough, and every fault has struck."""
    acknowledged, numbers, killed, enough = [], itertools.count(), Counter(), threading.Event()

    def keep_sending():
        while not enough.is_set():
            acknowledged.append(send(next(numbers)))

    with ThreadPoolExecutor(4) as pool:
        senders = [pool.submit(keep_sending) for _ in range(4)]
        deadline = time.monotonic() + 2 * PATIENCE_SECONDS
        try:
            while len(acknowledged) < least or not all(killed[name] for name in faults):
                assert time.monotonic() < deadline, (len(acknowledged), killed)
                for name, fault in faults.items():
                    time.sleep(pause)
                    killed[name] += fault() > 0
        finally:
            enough.set()
    assert [sender.exception() for sender in senders] == [None] * 4
    print(len(acknowledged), dict(killed))
    return acknowledged


def _hurry_jobs(database):
    """Makes each job that waits due now, until none is left."""
    waiting = "SELECT id FROM jobs_job WHERE due_at > now() FOR UPDATE SKIP LOCKED"
    deadline = time.monotonic() + PATIENCE_SECONDS
    with psycopg.connect(database.url, autocommit=True) as connection:
        while connection.execute("SELECT 1 FROM jobs_job").fetchone() and time.monotonic() < deadline:
            connection.execute(f"UPDATE jobs_job SET due_at = now() WHERE id IN ({waiting})")
            time.sleep(2)


def _restarted(database):
    """As the database's own supervisor would. Its last processes may still be ending."""
    with contextlib.suppress(SetupError):
        database.ensure_running()
        return True
    return False
