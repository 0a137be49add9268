"""Input past each default limit, sent to a real hub whose processes for requests may each grow by one gigabyte only."""

import gzip
import re
import resource
from pathlib import Path

import pytest

from apps.core import limits
from tests.support import exports
from tests.support.hub import Hub
from tests.support.runs import as_bytes, run, zipped

HEADROOM = 2**30

PAST_A_LIMIT = {
    "a request": lambda: b" " * (limits.MAX_REQUEST_MB * limits.MB + 1),
    "gzip": lambda: gzip.compress(b" " * 2**27, 1) * 30,
    "zip": lambda: zipped({f"{n}.json": b" " * 2**27 for n in range(12)}),
    "members": lambda: zipped({f"{n}.json": b"" for n in range(limits.MAX_ARCHIVE_MEMBERS + 1)}),
    "runs": lambda: as_bytes(run()) * (limits.MAX_ARCHIVE_MEMBERS + 1),
    "steps": lambda: as_bytes(run(*["a"] * (limits.MAX_STEPS + 1))),
    "messages": lambda: as_bytes(exports.openai() * limits.MAX_STEPS),
    "spans": lambda: as_bytes([{"trace_id": "t", "span_id": f"s{n}"} for n in range(limits.MAX_SPANS + 1)]),
    "nesting": lambda: b"[" * 10**6 + b"]" * 10**6,
    "objects": lambda: b"[" + b"{}," * 20_000_000 + b"{}]",
    "bad records": lambda: b'{"events": 1}\n' * 100_000,
}


@pytest.fixture(scope="module")
def capped(postgres):
    with Hub() as hub:
        token = hub.output("token", "acme/runs")
        hub.start().upload(token, run())
        web, bulk = hub.named("gunicorn: worker"), hub.named("errorhub bulk server")
        for [pid] in (web, bulk):
            allowed = 1024 * int(re.search(r"VmData:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) + HEADROOM
            resource.prlimit(pid, resource.RLIMIT_DATA, (allowed, allowed))
        yield hub, token


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_it_is_refused_with_the_limit_named(capped, case):
    hub, token = capped
    status, reply = hub.send(token, "POST", "uploads", PAST_A_LIMIT[case]())
    assert (status, "limit of" in reply["detail"]) == (413, True)
