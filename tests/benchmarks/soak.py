"""Steady mixed load, with the hub's memory, backlog and latency in each part of the time. Linux only."""

import copy
import itertools
import json
import re
import secrets
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import tests.benchmarks.retrieval  # noqa: F401 (sets Django up)
from tests.benchmarks.throughput import settle

# isort: split
import httpx
import numpy as np

from tests.benchmarks import corpora
from tests.benchmarks.labelled_runs import lines
from tests.benchmarks.meters import cpu_seconds, megabytes, seconds, signed_in
from tests.benchmarks.retrieval.common import arguments, print_row
from tests.benchmarks.throughput import DEFAULTS, new_team, protobuf
from tests.support.hub import Hub
from tests.support.receivers import Receiver

PARTS = 6
HISTORY = 1600  # some 1,000 passed runs and 600 failed ones


class Traffic:
    """Each method is one request. No run repeats another, so none is spared work as a duplicate."""

    def __init__(self, hub, data):
        self.hub, self.client, self.numbers = hub, new_team(hub), itertools.count()
        self.browser = signed_in(hub, self.client.status()["project"].partition("/")[0])
        self.traces = itertools.cycle(
            [json.dumps(row["otlp"]) for row in lines(data, "support") if row["truth"] == "ok"]
        )
        self.runs, self.unjudged = itertools.cycle(lines(data, "tau2")), []
        self.is_judged = itertools.cycle([True, False, False, False])
        self.texts = itertools.cycle(case.reason for case in corpora.who_and_when(data))

    def export(self):
        renamed = (re.sub('(?<="traceId": ")[0-9a-f]+', secrets.token_hex(16), next(self.traces)) for _ in range(10))
        body, headers = (
            protobuf(map(json.loads, renamed)).SerializeToString(),
            {"Content-Type": "application/x-protobuf"},
        )
        route = f"{self.hub.url}/otlp/v1/traces"
        httpx.post(route, content=body, headers=self.client.bearer | headers, trust_env=False).raise_for_status()

    def upload(self):
        run, passed = self._next_run()
        self.client.upload({"trajectory": run}, outcome="unknown")
        self.unjudged += [(run["trace_id"], passed)] * next(self.is_judged)

    def fill_samples(self):
        """A young project learns from ever more runs, which takes ever more memory, until it has its full samples."""
        runs = [self._next_run() for _ in range(HISTORY)]
        self.client.push([{"trajectory": run, "outcome": "passed" if passed else "failed"} for run, passed in runs])
        settle(self.client)

    def _next_run(self):
        row, number = copy.deepcopy(next(self.runs)), next(self.numbers)
        goal = f"{row['goal']} ({number})"
        return corpora.trajectory(str(number), row["events"], goal, row["framework"]), row["passed"]

    def judge(self):
        if self.unjudged:
            trace_id, passed = self.unjudged.pop(0)
            self.client.add_outcome("passed" if passed else "failed", trace_id=trace_id)

    def search(self):
        self.client.retrieve(next(self.texts))

    def browse(self):
        self.browser.get("/overview").raise_for_status()


def main():
    parser = arguments(__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    asked, times, is_over = parser.parse_args(), defaultdict(list), threading.Event()

    def repeat(request, every):
        due = time.monotonic()
        while not is_over.wait(max(0, (due := due + every) - time.monotonic())):
            times[request.__name__].append(seconds(request))

    with Receiver() as hook, Hub(ERRORHUB_ALERT_HOSTS="127.0.0.1", **DEFAULTS) as hub, ThreadPoolExecutor(8) as pool:
        traffic = Traffic(hub.start(), asked.data)
        traffic.client.request("POST", "channels", {"kind": "webhook", "url": hook.url})
        traffic.fill_samples()
        paces = {traffic.export: 5, traffic.upload: 0.5, traffic.judge: 2, traffic.search: 1, traffic.browse: 10}
        senders = [pool.submit(repeat, *pace) for pace in paces.items()]
        timed = ("search", "upload", "browse")
        print_row("Minute", "Runs", "Cores busy", "Heap, MB", "Most jobs", *(f"{name} p50/p95, ms" for name in timed))
        try:
            for part in range(1, PARTS + 1):
                length, backlogs, before = 60 * asked.minutes / PARTS, [], cpu_seconds(hub)
                end = time.monotonic() + length
                while time.monotonic() < end:
                    time.sleep(5)
                    backlogs.append(traffic.client.status()["pending_jobs"])
                took = ("{:.0f}/{:.0f}".format(*1000 * np.percentile(times.pop(name), [50, 95])) for name in timed)
                busy, runs = (cpu_seconds(hub) - before) / length, traffic.client.rates()["total"]["runs"]
                print_row(part * asked.minutes / PARTS, runs, busy, megabytes(hub, "Pss_Anon"), max(backlogs), *took)
        finally:
            is_over.set()
        for sender in senders:
            sender.result()
        print(f"{len(hook.requests)} alerts came, and the log has {hub.log.read_text().count('ERROR')} errors.")


if __name__ == "__main__":
    main()
