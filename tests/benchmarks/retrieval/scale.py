"""Latency over HTTP and recall at 10,000 and 100,000 incidents, beside one embedding and one exact scan."""

import random
import time
from statistics import fmean, median

import numpy as np
from django.conf import settings
from django.db import connection
from pgvector import HalfVector

from apps.core import model_files
from apps.incidents.models import Incident
from apps.incidents.shapes import Trajectory
from apps.jobs.models import Job
from apps.retrieval.features import run_views
from apps.retrieval.features.embedding import embed
from apps.retrieval.index import spaces
from apps.retrieval.models import Embedding
from apps.retrieval.query import parsing
from apps.teams.access import Actor
from apps.usecases.teams import ensure_project
from apps.usecases.tokens import issue_token
from errorhub.runtime.database import open_hub
from tests.benchmarks.retrieval.common import arguments, exact_ranking, print_row
from tests.benchmarks.retrieval.synthetic import World
from tests.support.hub import Hub

K = 10
TIMED_QUERIES = 120
RUN_VIEWS = 4  # task, symptom, words and behaviour


def make_queries(world):
    """Descriptions, sentences, pasted errors and tool names in turn; and new runs of the same applications."""
    rng = random.Random(1)
    tools = [tool for _, tools in world.applications for tool in tools]
    kinds = [
        lambda: rng.choice(world.held_out_reasons),
        lambda: rng.choice(world.held_out_sentences),
        lambda: world.error_line(rng, rng.choice(tools)),
        lambda: f"{rng.choice(tools)} failed",
    ]
    texts = [kinds[n % len(kinds)]() for n in range(TIMED_QUERIES)]
    return {"text": texts, "trajectory": [world.run(rng)[0] for _ in range(TIMED_QUERIES)]}


def milliseconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return (time.perf_counter() - start) * 1000


def passages(query):
    if isinstance(query, str):
        return [parsing.text_passage(query)]
    views = run_views.extract(Trajectory(**query))
    return [views.symptom, views.task]


def exact_scan(vector):
    with connection.cursor() as cursor:
        cursor.execute("SELECT id FROM baseline ORDER BY task <#> %s LIMIT %s", [HalfVector(vector).to_text(), K])
        return cursor.fetchall()


class Client:
    def __init__(self, hub, project, **filters):
        self.hub, self.team, self.filters = hub, project.team, filters
        self.token = issue_token(Actor.operator(project.team), project)

    def ask(self, field, query):
        body = {field: query, "k": K, "min_score": 0, "filters": self.filters}
        status, reply = self.hub.send(self.token, "POST", "retrieve", body)
        assert status == 200, reply
        return [result["incident"] for result in reply["results"]]

    def recall(self, field, query):
        """The share of results that score as high as the exact ranking's tenth. Its ties all count."""
        allowed = Incident.objects.filter(team=self.team) if self.filters else Incident.objects.visible_to(self.team)
        exact = {s.incident: s.score for s in exact_ranking(self.team, query, allowed)}
        tenth = sorted(exact.values(), reverse=True)[K - 1]
        returned = Incident.objects.filter(uid__in=self.ask(field, query)).values_list("pk", flat=True)
        return sum(exact[incident] >= tenth for incident in returned) / K


def time_queries(client, field, queries):
    """The three are timed in turn for each query, so that a slow moment of the machine hits them alike."""
    model, requests, embeddings, scans = settings.EMBEDDING_MODEL, [], [], []
    client.ask(field, queries[0])
    for query in queries:
        texts = passages(query)
        requests.append(milliseconds(client.ask, field, query))
        embeddings.append(milliseconds(embed, model, texts))
        scans.append(milliseconds(exact_scan, embed(model, texts[:1])[0]))
    allowed = 2 * (median(embeddings) + median(scans) * (1 if field == "text" else RUN_VIEWS))
    return median(requests), float(np.percentile(requests, 95)), median(embeddings), median(scans), allowed


def measure(hub, large, small, queries, checked):
    with connection.cursor() as cursor:
        cursor.execute("DROP TABLE IF EXISTS baseline")
        cursor.execute(
            f"CREATE TABLE baseline AS SELECT id, task FROM {Embedding._meta.db_table} WHERE task IS NOT NULL"
        )
        cursor.execute("VACUUM ANALYZE baseline")
    wide, narrow = Client(hub, large), Client(hub, small, scope="own")
    for field, asked in queries.items():
        times = time_queries(wide, field, asked)
        assert not Job.objects.exists(), "the workers took a core"
        recalls = [fmean(client.recall(field, query) for query in asked[:checked]) for client in (wide, narrow)]
        print_row(f"{Incident.objects.count():,}", field, *(round(ms) for ms in times), times[1] / times[-1], *recalls)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--checked", type=int, default=24, help="queries of each kind to check against exact ranking")
    options = parser.parse_args()
    with open_hub() as postgres:
        model_files.fetch(settings.EMBEDDING_MODEL)
        spaces.adopt_configured_model()
        world = World(options.data)
        large, small, sharing = (ensure_project(f"{name}/runs") for name in ("large", "small", "sharing"))

        def owner_of(number):
            """`small` owns 0.1%. `large` sees all the rest, which is the most work a search can have."""
            return (small, "team") if number % 1000 == 0 else (sharing, "hub") if number % 3 == 0 else (large, "team")

        columns = ["Median ms", "p95 ms", "Embedding ms", "Exact scan ms", "Allowed ms", "p95 / allowed"]
        print_row("Incidents", "Query", *columns, f"Recall@{K}", "Of the small team")
        for size in options.sizes:
            world.fill(size, owner_of)
            with Hub(DATABASE_URL=postgres.url, ERRORHUB_SECRET_KEY=settings.SECRET_KEY) as hub:
                measure(hub.start(), large, small, make_queries(world), options.checked)


if __name__ == "__main__":
    main()
