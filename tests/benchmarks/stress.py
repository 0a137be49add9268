"""Another team's search beside slow clients and beside large uploads, and the memory that those take. Linux only."""

import copy
import itertools
import json
import resource
import socket
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from statistics import median
from urllib.parse import urlsplit

import tests.benchmarks.retrieval  # noqa: F401 (sets Django up)

# isort: split
import httpx

from errorhub_client import Client, HubError
from tests.benchmarks import corpora
from tests.benchmarks.meters import megabytes, seconds
from tests.benchmarks.retrieval.common import arguments, print_row
from tests.benchmarks.throughput import DEFAULTS, settle
from tests.support.hub import Hub
from tests.system.test_upgrade import RELEASES, checked_out

SLOW_CLIENTS, UPLOADS, UPLOAD_MB = 1000, 4, 60
PATIENCE_SECONDS = 10


def search_ms(client, texts, is_over):
    """The median. A search that gets no answer counts as the time that it was given."""
    times = []
    for text in itertools.takewhile(lambda _: not is_over(), itertools.cycle(texts)):
        try:
            times.append(seconds(client.retrieve, text))
        except HubError:
            times.append(PATIENCE_SECONDS)
    return round(1000 * median(times))


def for_a_while():
    end = time.monotonic() + 6
    return lambda: time.monotonic() > end


def beside_slow_clients(hub, client, texts, token):
    whole = f"POST /api/v1/uploads HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
    whole += "Content-Length: 1000000\r\n\r\n{"
    with ExitStack() as stack:
        for number in range(SLOW_CLIENTS):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", urlsplit(hub.url).port)))
            connection.sendall((whole if number % 2 else whole[:40]).encode())
        return search_ms(client, texts, for_a_while())


def large_upload(cases):
    bundles, size = [], 0
    while size < UPLOAD_MB * 10**6:
        bundle = copy.deepcopy(cases[len(bundles) % len(cases)].bundle())
        bundle["trajectory"]["goal"] += f" ({len(bundles)})"
        bundles.append(json.dumps(bundle).encode())
        size += len(bundles[-1])
    return b"\n".join(bundles)


def beside_large_uploads(hub, client, texts, tokens, body):
    def send(token):
        options = {"headers": {"Authorization": f"Bearer {token}"}, "trust_env": False, "timeout": 600}
        return httpx.post(f"{hub.url}/api/v1/uploads", content=body, **options).status_code

    def watch():
        nonlocal peak
        while not is_over():
            peak = max(peak, megabytes(hub, "Pss_Anon"))
            time.sleep(1)

    def is_over():
        return all(each.done() for each in sent)

    peak = before = megabytes(hub, "Pss_Anon")
    with ThreadPoolExecutor(UPLOADS + 1) as pool:
        sent = [pool.submit(send, token) for token in tokens]
        pool.submit(watch)
        took = search_ms(client, texts, is_over)
    return took, peak - before, dict(Counter(each.result() for each in sent))


def main():
    cases = corpora.who_and_when(arguments(__doc__).parse_args().data)
    texts, body = [case.reason for case in cases], large_upload(cases)
    resource.setrlimit(resource.RLIMIT_NOFILE, (4 * SLOW_CLIENTS, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    print_row("Hub", "Search, idle, ms", "Beside slow clients", "Beside large uploads", "Their memory, MB", "Replies")
    with tempfile.TemporaryDirectory() as folder:
        for name, code in {"Released": {"PYTHONPATH": checked_out(RELEASES[-1], folder)}, "Now": {}}.items():
            with Hub(**DEFAULTS, **code) as hub:
                token = hub.start().output("token", "reading/runs")
                others = [hub.output("token", f"t{number}/runs") for number in range(UPLOADS)]
                Client(hub.url, token).push([case.bundle() for case in cases[::2]])
                settle(client := Client(hub.url, token, timeout=PATIENCE_SECONDS, retries=0))
                idle, slow = search_ms(client, texts, for_a_while()), beside_slow_clients(hub, client, texts, others[0])
                print_row(name, idle, slow, *beside_large_uploads(hub, client, texts, others, body))


if __name__ == "__main__":
    main()
