"""What a hub carries on this machine, beside the released commit in the same run. Linux only."""

import base64
import json
import re
import secrets
import tempfile
import time

import tests.benchmarks.retrieval  # noqa: F401 (sets Django up)

# isort: split
import httpx
import psycopg
from django.conf import settings
from google.protobuf import json_format
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from errorhub.runtime.postgres import EmbeddedPostgres
from errorhub_client import Client
from tests.benchmarks import corpora
from tests.benchmarks.labelled_runs import lines
from tests.benchmarks.meters import cpu_seconds, megabytes, search_times
from tests.benchmarks.redaction_common import step_texts
from tests.benchmarks.retrieval.common import arguments, print_row
from tests.support.hub import Hub
from tests.support.runs import run
from tests.system.test_upgrade import RELEASES, checked_out

DEFAULTS = {"ERRORHUB_WEB_PROCESSES": "", "ERRORHUB_WORKERS": ""}  # a test's hub has one of each
SEARCH_SECONDS = 12
TRACES_IN_A_REQUEST = 30  # about the 512 spans of an exporter's batch
TEAMS = 3  # each sends all the traces, since what a team has sent lately is read faster

SIZE = "SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relkind = 'r' AND relname ~ ('^' || %s || '$')"
COPY_RUNS = """
    INSERT INTO runs_run
        (uid, team_id, project_id, created_at, happened_at, key, digest, tags_id, step_count, marks, outcome, source)
    SELECT left(md5(uid || n), 16), team_id, project_id, now(), clock_timestamp(), md5(key || n), digest, tags_id,
        step_count, marks, outcome, source
    FROM runs_run, generate_series(1, 100) AS n WHERE outcome = 'passed'
"""


def new_team(hub):
    """Its client, once the hub's processes have done their first work."""
    client = Client(hub.url, token := hub.output("token", f"t{secrets.token_hex(4)}/runs"))
    client.push([run(f"Ask Maria Lopez, take {number}.") for number in range(8)])
    settle(client)
    client.bearer = {"Authorization": f"Bearer {token}"}
    return client


def settle(client):
    while client.status()["pending_jobs"]:
        time.sleep(0.5)


def idle_memory(hub, data):
    new_team(hub).retrieve("Maria")
    return {"Memory of an idle hub, MB": megabytes(hub)}


def uploads(hub, data):
    cases, client = corpora.who_and_when(data)[::2] + corpora.airline(data)[::2], new_team(hub)
    kilobytes = sum(len(text) for case in cases for text in step_texts(case.trajectory["events"])) / 1000
    start, before = time.perf_counter(), cpu_seconds(hub)
    assert len(client.push([case.bundle() for case in cases])["incidents"]) == len(cases)
    speed = kilobytes / (time.perf_counter() - start)
    settle(client)
    return {
        "Upload to searchable, KB/s": speed,
        "The same, runs a CPU-second": len(cases) / (cpu_seconds(hub) - before),
    }


def protobuf(traces):
    text = json.dumps({"resourceSpans": [resource for trace in traces for resource in trace["resourceSpans"]]})
    ids = re.compile(r'("(?:traceId|spanId|parentSpanId)": ")([0-9a-f]+)')
    text = ids.sub(lambda found: found[1] + base64.b64encode(bytes.fromhex(found[2])).decode(), text)
    return json_format.Parse(text, ExportTraceServiceRequest())


def spans(hub, data):
    """Taking in ends with the reply, when the spans can no longer be lost. The traces are read once they are idle."""
    traces = [row["otlp"] for row in lines(data, "support")]
    requests = [protobuf(traces[n : n + TRACES_IN_A_REQUEST]) for n in range(0, len(traces), TRACES_IN_A_REQUEST)]
    count = TEAMS * sum(len(s.spans) for each in requests for r in each.resource_spans for s in r.scope_spans)
    clients, before = [new_team(hub) for _ in range(TEAMS)], cpu_seconds(hub)
    for client in clients:
        for request in requests:
            headers = client.bearer | {"Content-Type": "application/x-protobuf"}
            route = f"{hub.url}/otlp/v1/traces"
            httpx.post(route, content=request.SerializeToString(), headers=headers, trust_env=False).raise_for_status()
    taken_in = cpu_seconds(hub) - before
    for client in clients:
        settle(client)
    return {
        "Spans taken in over OTLP, a CPU-second": count / taken_in,
        "The same, with all the work on their runs": count / (cpu_seconds(hub) - before),
    }


def passed_runs(hub, data):
    """They come with no outcome, so the detector scores each. It has learned from other runs."""
    rows, client = list(lines(data, "tau2")), new_team(hub)
    bundles = [{"trajectory": corpora.trajectory(r["id"], r["events"], r["goal"], r["framework"])} for r in rows]
    client.push([bundles[n] | {"outcome": "passed" if rows[n]["passed"] else "failed"} for n in range(0, len(rows), 8)])
    settle(client)
    passed = [bundles[n] for n, row in enumerate(rows) if row["passed"] and n % 8]
    start, before = time.perf_counter(), cpu_seconds(hub)
    client.push(passed, outcome="unknown")
    speed, spent = len(passed) / (time.perf_counter() - start), cpu_seconds(hub) - before
    assert client.detect(passed[0]["trajectory"])["learned_from"]
    settle(client)
    return {"Passed runs stored and scored, a second": speed, "The same, a CPU-second": len(passed) / spent}


def searches(hub, data):
    cases, client = corpora.who_and_when(data), new_team(hub)
    client.push([case.bundle() for case in cases])
    settle(client)
    times = search_times(client, [case.reason for case in cases], SEARCH_SECONDS)
    return {"Searches a second, four clients": len(times) / SEARCH_SECONDS}


def storage(hub, data):
    """With indexes. A run's row is measured among many copies, since a few would not fill their pages."""
    rows, client = list(lines(data, "tau2")), new_team(hub)
    with psycopg.connect(EmbeddedPostgres(hub.data_dir, settings.DOWNLOADS_DIR).url, autocommit=True) as database:

        def growth_kb(tables, action):
            before = database.execute(SIZE, [tables]).fetchone()[0]
            count = action()
            return float(database.execute(SIZE, [tables]).fetchone()[0] - before) / count / 1000

        def push(passed):
            runs = [corpora.trajectory(r["id"], r["events"], r["goal"]) for r in rows if r["passed"] == passed]
            client.push(runs, outcome="passed" if passed else "failed")
            settle(client)
            return len(runs)

        return {
            "Steps of a passed run, KB": growth_kb("runs_runtext", lambda: push(True)),
            "An incident, KB": growth_kb("(incidents|retrieval)_.*", lambda: push(False)),
            "A run's row, KB": growth_kb("runs_run_.*", lambda: database.execute(COPY_RUNS).rowcount),
        }


MEASURES = {each.__name__: each for each in (idle_memory, uploads, spans, passed_runs, searches, storage)}


def main():
    parser = arguments(__doc__)
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=list(MEASURES))
    parser.add_argument("--workers", default="", help="of each hub")
    parser.add_argument("--alone", action="store_true", help="leave the released commit out")
    asked = parser.parse_args()
    common = DEFAULTS | {"ERRORHUB_WORKERS": asked.workers, "ERRORHUB_TRACE_IDLE_SECONDS": "10"}
    with (
        tempfile.TemporaryDirectory() as folder,
        Hub(PYTHONPATH=checked_out(RELEASES[-1], folder), **common) as old,
        Hub(**common) as new,
    ):
        print_row("Measure", "Released", "Now", "Ratio")
        for name in asked.only:
            then = (
                {}
                if asked.alone or name in ("passed_runs", "storage")
                else alone_on_the_machine(old, new, name, asked.data)
            )
            for figure, now in alone_on_the_machine(new, old, name, asked.data).items():
                print_row(figure, *((then[figure], now, now / then[figure]) if then else ("", now, "")))


def alone_on_the_machine(hub, other, name, data):
    """The other would take CPU time for its upkeep, and half of the libraries' pages out of this one's memory."""
    other.stop()
    if hub.process is None or hub.process.poll() is not None:
        hub.start()
    return MEASURES[name](hub, data)


if __name__ == "__main__":
    main()
