"""The CPU time of the overview as a team's incidents grow, beside the released commit. Linux only."""

import tempfile

import tests.benchmarks.retrieval  # noqa: F401 (sets Django up)

# isort: split
import psycopg
from django.conf import settings

from errorhub.runtime.postgres import EmbeddedPostgres
from errorhub_client import Client
from tests.benchmarks import corpora
from tests.benchmarks.meters import cpu_seconds, signed_in
from tests.benchmarks.retrieval.common import arguments, print_row
from tests.benchmarks.throughput import settle
from tests.support.hub import Hub
from tests.system.test_upgrade import RELEASES, checked_out

REAL = 100  # incidents, of which all others are copies
STRIDE = 1000  # between the ids of one copy and the next
TABLES = [f"incidents_{name}" for name in ("incident", "diagnosis", "placement", "occurrence", "recurrence")]
COLUMNS = "SELECT column_name FROM information_schema.columns WHERE table_name = %s"
RECOUNT = (
    "UPDATE incidents_problem p SET occurrences = (SELECT count(*) FROM incidents_recurrence WHERE problem_id = p.id)"
)


def copied(column):
    """The copies are spread over 90 days."""
    if column in ("id", "incident_id", "diagnosis_id", "occurrence_id"):
        return f"{column} + copy * {STRIDE}"
    if column in ("created_at", "happened_at"):
        return f"{column} - mod(copy, 90) * interval '1 day'"
    return {"uid": "left(md5(uid || copy), 16)", "user": "left(md5(mod(copy, 500)::text), 16)"}.get(
        column, f'"{column}"'
    )


def grow(hub, before, size):
    with psycopg.connect(EmbeddedPostgres(hub.data_dir, settings.DOWNLOADS_DIR).url, autocommit=True) as connection:
        connection.execute("SET session_replication_role = replica")  # which checks no foreign key
        for table in [*TABLES, "runs_run"]:
            if columns := [name for (name,) in connection.execute(COLUMNS, [table])]:
                names, key = ", ".join(f'"{name}"' for name in columns), "id" if "id" in columns else "incident_id"
                connection.execute(
                    f"INSERT INTO {table} ({names}) SELECT {', '.join(map(copied, columns))} FROM {table}, "
                    f"generate_series({before // REAL}, {size // REAL - 1}) AS copy WHERE {key} < {STRIDE}"
                )
        assert connection.execute("SELECT count(*) FROM incidents_incident").fetchone() == (size,)
        connection.execute(RECOUNT)
        connection.execute("VACUUM ANALYZE")


def cpu_ms(hub, action, times=1):
    before = cpu_seconds(hub)
    for _ in range(times):
        action()
    return round(1000 * (cpu_seconds(hub) - before) / times)


def measure(name, hub, cases, sizes):
    client = Client(hub.start().url, hub.output("token", "acme/runs"))
    client.push([case.bundle() for case in cases[:REAL]])
    settle(client)
    browser = signed_in(hub, "acme")

    def visit():
        browser.get("/overview", timeout=120).raise_for_status()

    visit()
    for before, size in zip([REAL, *sizes], sizes, strict=False):
        grow(hub, before, size)
        if name == "Now":
            hub.output("manage", "shell", "-c", "from apps.problems.models import *; Snapshot.objects.all().delete()")
        print_row(name, f"{size:,}", cpu_ms(hub, visit), cpu_ms(hub, visit, 10 if name == "Now" else 2))


def main():
    parser = arguments(__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[30_000, 300_000])
    asked = parser.parse_args()
    print_row("Hub", "Incidents", "First visit, CPU ms", "Each later one")
    with tempfile.TemporaryDirectory() as folder:
        for name, code in {"Released": {"PYTHONPATH": checked_out(RELEASES[-1], folder)}, "Now": {}}.items():
            with Hub(**code) as hub:
                measure(name, hub, corpora.who_and_when(asked.data), asked.sizes)


if __name__ == "__main__":
    main()
