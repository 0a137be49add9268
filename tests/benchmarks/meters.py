"""Measuring a running hub from outside. Linux only."""

import itertools
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx

from tests.support.people import PASSWORD

SEARCHERS = 4


def _read_each(hub, name):
    """A file of each of the hub's processes, those of its Postgres included."""
    for pid in {hub.process.pid, *hub.descendants()}:
        with suppress(FileNotFoundError, ProcessLookupError):
            yield Path(f"/proc/{pid}/{name}").read_text()


def cpu_seconds(hub):
    """With the processes that have ended."""
    ticks = sum(sum(map(int, stat.rpartition(")")[2].split()[11:15])) for stat in _read_each(hub, "stat"))
    return ticks / os.sysconf("SC_CLK_TCK")


def megabytes(hub, field="Pss"):
    """Proportional set size, which counts a shared page once."""
    found = (re.search(rf"^{field}: +(\d+)", rollup, re.MULTILINE) for rollup in _read_each(hub, "smaps_rollup"))
    return sum(int(each[1]) for each in found if each) // 1024


def seconds(function, *given):
    start = time.perf_counter()
    function(*given)
    return time.perf_counter() - start


def signed_in(hub, team):
    """A browser's session, of a new member."""
    browser, link = httpx.Client(base_url=hub.url, trust_env=False, follow_redirects=True), hub.output("invite", team)
    browser.get(link)
    form = {"email": "a@example.com", "password": PASSWORD, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
    browser.post(link, data=form)
    return browser


def search_times(client, texts, duration, searchers=SEARCHERS):
    def search(offset):
        asked = itertools.takewhile(lambda _: time.monotonic() < end, itertools.cycle(texts[offset::searchers]))
        return [seconds(client.retrieve, text) for text in asked]

    end = time.monotonic() + duration
    with ThreadPoolExecutor(searchers) as pool:
        return [took for own in pool.map(search, range(searchers)) for took in own]
