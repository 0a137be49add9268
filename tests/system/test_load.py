"""Slow clients and large requests, on a real hub with small limits."""

import contextlib
import gzip
import http.client
import os
import resource
import selectors
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import pytest

from apps.core import limits
from tests.support.hub import Hub, eventually
from tests.support.runs import as_bytes, run

LARGEST_MB, SECONDS = 20, 12


@pytest.fixture(scope="module")
def hub(postgres):
    with Hub(ERRORHUB_MAX_REQUEST_MB=str(LARGEST_MB), ERRORHUB_REQUEST_SECONDS=str(SECONDS)) as hub:
        yield hub.start()


@pytest.fixture
def connect(hub):
    """Opens a connection and sends the start of a request."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, 4096), most))
    with contextlib.ExitStack() as stack:

        def opened(start):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", urlsplit(hub.url).port), 60))
            connection.sendall(start)
            return connection

        yield opened


def head(token, size):
    lines = ["POST /api/v1/uploads HTTP/1.1", "Host: localhost", f"Authorization: Bearer {token}"]
    return "\r\n".join([*lines, f"Content-Length: {size}", "", ""]).encode()


def padded(text, megabytes):
    return as_bytes(run(text)).ljust(megabytes * limits.MB)


def is_open_and_silent(connection):
    with selectors.DefaultSelector() as selector:
        selector.register(connection, selectors.EVENT_READ)
        return not selector.select(0)


def test_a_thousand_slow_clients_hold_up_nobody_and_are_ended(hub, token, connect):
    heads = [connect(b"GET /healthz HTTP/1.1\r\nHost: loc") for _ in range(500)]
    bodies = [connect(head(token, 10**6) + b'{"trajectory": ') for _ in range(500)]
    assert httpx.get(f"{hub.url}/healthz", trust_env=False).status_code == 200
    assert hub.send(token, "POST", "uploads", run("Sent beside them."))[0] == 202
    assert all(map(is_open_and_silent, [heads[-1], bodies[-1]]))

    assert bodies[0].recv(4096).startswith(b"HTTP/1.1 408")
    with contextlib.suppress(ConnectionResetError):
        assert heads[0].recv(1) == b""
    assert list(hub.tmp.iterdir()) == []


def test_one_teams_bodies_get_429_past_their_share_and_others_go_on(hub, token, connect):
    other, size = hub.output("token", "bystander/runs"), LARGEST_MB * limits.MB
    held = [connect(head(token, size) + padded(f"Held {number}.", LARGEST_MB)[:-1]) for number in range(3)]
    [refused] = eventually(lambda: [connection for connection in held if not is_open_and_silent(connection)])
    (reply := http.client.HTTPResponse(refused)).begin()
    assert (reply.status, reply.headers["Retry-After"], b"limit of 40 MB" in reply.read()) == (429, "10", True)
    assert hub.send(other, "POST", "uploads", padded("Another team's.", 1))[0] == 202
    held.remove(refused)
    for connection in held:
        connection.sendall(b" ")
    assert [connection.recv(12) for connection in held] == [b"HTTP/1.1 202"] * 2
    assert hub.send(token, "POST", "uploads", padded("More.", 1))[0] == 202


def test_a_stranger_gets_no_memory(hub, connect):
    assert connect(head("wrong", 10**7)).recv(12) == b"HTTP/1.1 401"
    reply = httpx.post(f"{hub.url}/login", data={"login": "x" * 300_000}, trust_env=False)
    assert (reply.status_code, "limit of 256 KB" in reply.text) == (413, True)


@pytest.mark.parametrize("megabytes", [1, 3, 17, 100])
def test_a_compressed_body_is_stored_once_wherever_it_turns_out_to_fit(hub, token, megabytes):
    incident = hub.upload(token, gzip.compress(padded("It was packed.", megabytes), 1))
    assert hub.send(token, "GET", f"incidents/{incident}")[1]["occurrences"] == 1
    assert len(hub.send(token, "GET", "uploads")[1]["results"]) == 1


@contextlib.contextmanager
def workers_stopped(hub):
    workers = hub.named("qcluster")
    for pid in workers:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in workers:
            os.kill(pid, signal.SIGCONT)


@pytest.mark.skipif(sys.platform != "linux", reason="processes have names only on Linux")
def test_a_large_request_that_only_waits_gives_way_and_one_that_dies_gets_503(hub, token):
    def waiting(text):
        sent = pool.submit(hub.send, token, "POST", "uploads?wait=50", padded(text, 17))
        eventually(lambda: len(hub.send(token, "GET", "uploads")[1]["results"]) == int(text))
        return sent

    eventually(lambda: not hub.named("qcluster .* processing"))
    with ThreadPoolExecutor() as pool, workers_stopped(hub):
        first, second = waiting("1"), waiting("2")
        assert (first.result()[0], first.result()[1]["status"]) == (202, "queued")
        [process] = hub.named("errorhub bulk request")
        os.kill(process, signal.SIGKILL)
        assert (second.result()[0], second.result()[1]["code"]) == (503, "unavailable")


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_no_process_of_the_hub_holds_torch(hub, token):
    hub.upload(token, run("Ask Maria Lopez."))
    assert hub.send(token, "POST", "retrieve", {"text": "ask"})[0] == 200
    maps = [Path(f"/proc/{pid}/maps").read_text() for pid in [hub.process.pid, *hub.named("gunicorn|qcluster")]]
    assert all("onnxruntime" in each and "libtorch" not in each for each in maps)
