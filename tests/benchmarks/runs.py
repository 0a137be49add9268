"""What a passed run costs beside an incident at the released commit, and the Runs page as it grows. Linux only."""

import copy
import gzip
import itertools
import json
import secrets
import tempfile
import time
from statistics import median

import tests.benchmarks.retrieval  # noqa: F401 (sets Django up)

# isort: split
import httpx

from errorhub_client import Client
from tests.benchmarks import corpora
from tests.benchmarks.meters import cpu_seconds, seconds, signed_in
from tests.benchmarks.retrieval.common import arguments, print_row
from tests.support.hub import Hub
from tests.system.test_upgrade import RELEASES, checked_out

WARM_UP = 6

# Over 90 days, in six releases of two models. One run in ten fails, and one in ten is unknown.
FILL = """
from django.db import connection
connection.cursor().execute('''
    INSERT INTO runs_tagset (team_id, project_id, digest, "values")
    SELECT team_id, id, n, jsonb_build_object('release', '1.' || n / 2, 'model', 'm' || mod(n, 2))
    FROM teams_project, generate_series(0, 11) n ON CONFLICT DO NOTHING;
    INSERT INTO runs_run
        (uid, team_id, project_id, created_at, happened_at, key, digest, tags_id, step_count, marks, outcome)
    SELECT left(md5(n::text), 16), team_id, project_id, now(), now() - mod(n * 7919::bigint, 7776000) * interval '1s',
        md5(n::text), md5(n::text), id, 20, '{{}}', (ARRAY['failed', 'unknown', 'passed'])[1 + least(2, mod(n, 10))]
    FROM generate_series({first}, {last}) n
    JOIN runs_tagset ON digest = (2 * (5 - mod(n * 7919::bigint, 7776000) / 1296000) + mod(n / 10, 2))::text;
    INSERT INTO runs_runtext (run_id, team_id, project_id, created_at, remarks, size, shape, salt, agents, known_values,
        rules_version, outcome, teaches, was_drawn, probability)
    SELECT id, team_id, project_id, created_at, '{{"title": "Refund an order."}}', 0, 0, uid, '{{}}', '[]', 1, outcome,
        false, false, CASE WHEN outcome = 'unknown' THEN random() END
    FROM runs_run ON CONFLICT DO NOTHING;
    UPDATE teams_project SET traffic_since = now() - interval '91 days';
    DELETE FROM runs_tally;
    INSERT INTO runs_tally
        (team_id, project_id, grain, start, tags_id, passed, failed, unknown, input_tokens, output_tokens, cost)
    SELECT team_id, project_id, grain, date_trunc(grain, happened_at, 'UTC'), tags_id,
        sum((outcome = 'passed')::int), sum((outcome = 'failed')::int), sum((outcome = 'unknown')::int), 0, 0, 0
    FROM runs_run, unnest(ARRAY['hour', 'day']) grain
    WHERE grain = 'day' OR happened_at > now() - interval '31 days' GROUP BY 1, 2, 3, 4, 5;
    ANALYZE''')
"""


def upload(client, token, runs, outcome):
    client.request("POST", "uploads", [{"trajectory": run} for run in runs], outcome=outcome)


def export(client, token, traces, outcome):
    resources = copy.deepcopy([resource for trace in traces for resource in trace["resourceSpans"]])
    for resource in resources if outcome != "unknown" else ():
        mark = {"key": "errorhub.failed", "value": {"boolValue": outcome is None}}
        resource["scopeSpans"][0]["spans"][0].setdefault("attributes", []).append(mark)
    bearer = {"Authorization": f"Bearer {token}"}
    route = f"{client.url}/otlp/v1/traces"
    httpx.post(route, json={"resourceSpans": resources}, headers=bearer, trust_env=False).raise_for_status()


def cost(hub, send, runs, batch, outcome=None):
    """CPU seconds a run, with `batch` of them in each request, and with all the background work that they cause."""
    client = Client(hub.url, token := hub.output("token", f"t{secrets.token_hex(4)}/runs"))

    def finish(some):
        for start in range(0, len(some), batch):
            send(client, token, some[start : start + batch], outcome)
        while client.status()["pending_jobs"]:
            time.sleep(1)

    finish(runs[:WARM_UP])
    before = cpu_seconds(hub)
    finish(runs[WARM_UP:])
    return (cpu_seconds(hub) - before) / len(runs[WARM_UP:])


def print_costs(data, every):
    sets = {name: (upload, [c.trajectory for c in corpora.runs(data, name)[::every]]) for name in ("tau2", "swe_bench")}
    rows = map(json.loads, gzip.decompress((data / "runs/support.jsonl.gz").read_bytes()).splitlines())
    sets["support, over OTLP"] = (export, [row["otlp"] for row in rows if row["truth"] in ("ok", "recovered")])
    quick = {"ERRORHUB_TRACE_IDLE_SECONDS": "1"}
    with (
        tempfile.TemporaryDirectory() as folder,
        Hub(PYTHONPATH=checked_out(RELEASES[-1], folder), **quick) as old,
        Hub(**quick) as new,
    ):
        old.start()
        new.start()
        print_row("Runs", "In a request", "Released incident, CPU ms", "Passed", "Its share", "Unknown", "Its share")
        for (name, (send, runs)), batch in itertools.product(sets.items(), (20, 1)):
            incident = cost(old, send, runs, batch)
            others = [cost(new, send, runs, batch, outcome) for outcome in ("passed", "unknown")]
            figures = [figure for spent in others for figure in (round(1000 * spent), spent / incident)]
            print_row(f"{len(runs)} of {name}", batch, round(1000 * incident), *figures)


def print_pages():
    paths = ["/runs?project=runs", "/runs?project=runs&outcome=failed&release=1.2", "/review?project=runs"]
    with Hub() as hub:
        hub.start().output("token", "acme/runs")
        browser = signed_in(hub, "acme")
        times = []
        for first, last in ((1, 10_000), (10_001, 1_000_000)):
            hub.output("manage", "shell", "-c", FILL.format(first=first, last=last))
            assert all("Refund an order." in browser.get(path).text for path in paths)
            # Each is timed beside a page that reads no runs, since the machine's speed drifts.
            pairs = [
                [(seconds(browser.get, p), seconds(browser.get, "/settings/members")) for _ in range(41)] for p in paths
            ]
            times.append([[median(column) for column in zip(*own, strict=True)] for own in pairs])
        print_row("Page", "10,000 runs, ms", "1,000,000 runs, ms", "Ratio", "Ratio of the page beside it")
        for path, (small, small_other), (large, large_other) in zip(paths, *times, strict=True):
            print_row(path, round(1000 * small), round(1000 * large), large / small, large_other / small_other)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--every", type=int, default=4, help="take every nth run")
    parser.add_argument("--only", choices=["costs", "pages"])
    asked = parser.parse_args()
    if asked.only != "pages":
        print_costs(asked.data, asked.every)
    if asked.only != "costs":
        print_pages()


if __name__ == "__main__":
    main()
