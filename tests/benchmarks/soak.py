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
from statistics import median

import tests.benchmarks.retrieval  # noqa: F401 (sets Django up)

# isort: split
import httpx
import numpy as np

from tests.benchmarks import corpora
from tests.benchmarks.labelled_runs import lines
from tests.benchmarks.meters import cpu_seconds, megabytes, seconds, signed_in
from tests.benchmarks.retrieval.common import arguments, print_row
from tests.benchmarks.throughput import DEFAULTS, new_team, protobuf, settle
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


def fixed_work_ms():
    """The baseline: CPU time that changes only with the machine's speed."""
    start = time.thread_time()
    json.loads(json.dumps([{"number": str(number)} for number in range(5000)]))
    return 1000 * (time.thread_time() - start)


def watch(traffic, length):
    """Runs, cores busy, the median heap, the longest backlog and the baseline, over so many seconds."""
    start, before, heaps, backlogs, baselines = time.monotonic(), cpu_seconds(traffic.hub), [], [], []
    while (elapsed := time.monotonic() - start) < length:
        heaps.append(megabytes(traffic.hub, "Pss_Anon"))
        for _ in range(6):
            time.sleep(min(4.7, length / 12))  # out of step with the senders
            backlogs.append(traffic.client.status()["pending_jobs"])
            baselines.append(fixed_work_ms())
    busy, runs = (cpu_seconds(traffic.hub) - before) / elapsed, traffic.client.rates()["total"]["runs"]
    return runs, busy, round(median(heaps)), max(backlogs), median(baselines)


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
        latencies = (f"{name} p50/p95, ms" for name in timed)
        print_row("Minute", "Runs", "Cores busy", "Heap, MB", "Most jobs", "Baseline, ms", *latencies)
        try:
            for part in range(1, PARTS + 1):
                state = watch(traffic, 60 * asked.minutes / PARTS)
                took = ("{:.0f}/{:.0f}".format(*1000 * np.percentile(times.pop(name), [50, 95])) for name in timed)
                print_row(part * asked.minutes / PARTS, *state, *took)
        finally:
            is_over.set()
        for sender in senders:
            sender.result()
        print(f"{len(hook.requests)} alerts came, and the log has {hub.log.read_text().count('ERROR')} errors.")


if __name__ == "__main__":
    main()
