"""Searches a second on an idle hub and while ingest is saturated, a long incident's page, and the hub's memory."""

import copy
import itertools
from statistics import median

import tests.benchmarks.retrieval  # noqa: F401 (sets Django up)

# isort: split
import numpy as np

from errorhub_client import Client
from tests.benchmarks import corpora
from tests.benchmarks.meters import megabytes, search_times, seconds, signed_in
from tests.benchmarks.retrieval.common import arguments, print_row
from tests.support.hub import Hub
from tests.support.runs import run

SECONDS = 20


def search_for_a_while(name, hub, client, texts):
    times = search_times(client, texts, SECONDS)
    print_row(name, len(times) / SECONDS, round(1000 * np.percentile(times, 95)), megabytes(hub))


def open_pages(hub, client):
    browser = signed_in(hub, "reading")
    pages = [
        f"/incidents/{client.push(run(*(f'line {n} is read' for n in range(size))))['incidents'][0]}"
        for size in (100, 10_000)
    ]
    assert 'id="step-99"' in browser.get(pages[1]).text
    short, long = map(median, zip(*([seconds(browser.get, page) for page in pages] for _ in range(15)), strict=True))
    print(f"A page of 10,000 steps opens in {long / short:.2f} of the time of one of 100 ({1000 * short:.0f} ms).")
    print(f"Its timeline follows after {seconds(browser.get, f'{pages[1]}/leads'):.1f} s.")


def main():
    data = arguments(__doc__).parse_args().data
    cases = corpora.who_and_when(data)
    texts, flood = [case.reason for case in cases], []
    for number, case in itertools.product(range(8), cases):
        flood.append(copy.deepcopy(case.bundle()))
        flood[-1]["trajectory"]["goal"] += f" ({number})"
    with Hub(ERRORHUB_WEB_PROCESSES="", ERRORHUB_WORKERS="") as hub:
        hub.start()
        reader, importer = (Client(hub.url, hub.output("token", f"{team}/runs")) for team in ("reading", "importing"))
        reader.push([case.bundle() for case in cases])
        print_row("Ingest", "Searches a second", "p95 ms", "Memory MB")
        search_for_a_while("idle", hub, reader, texts)
        open_pages(hub, reader)
        alone = seconds(reader.push, run("One small run."))
        importer.upload(flood)
        search_for_a_while("saturated", hub, reader, texts)
        beside = seconds(reader.push, run("Another small run."))
        waiting = importer.status()["pending_jobs"]
        print(f"One upload takes {alone:.2f} s alone, and {beside:.2f} s beside another team's {waiting} waiting runs.")


if __name__ == "__main__":
    main()
