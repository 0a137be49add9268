"""Latency over HTTP and recall at up to a million incidents, beside one exact scan."""

import random
import time
from statistics import fmean, median

import numpy as np
from django.conf import settings
from django.db import connection
from pgvector import HalfVector

from apps.core import model_files
from apps.incidents.models import Incident
from apps.retrieval.features.embedding import embed
from apps.retrieval.index import spaces
from apps.retrieval.models import Embedding
from apps.teams.access import Actor
from apps.usecases.teams import ensure_project
from apps.usecases.tokens import issue_token
from errorhub.runtime.database import open_hub
from tests.benchmarks.retrieval import loading
from tests.benchmarks.retrieval.common import arguments, exact_ranking, print_row
from tests.benchmarks.retrieval.exact import best_for_texts
from tests.benchmarks.retrieval.synthetic import World
from tests.support.hub import Hub

K = 10
TIMED, WARMING = {"text": 120, "trajectory": 30}, 0.2
SCANS = 5
MOST_FOR_EXACT_RUNS = 100_000  # ranking more for one run takes minutes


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
    counts = {field: range(round(timed * (1 + WARMING))) for field, timed in TIMED.items()}
    texts = [kinds[n % len(kinds)]() for n in counts["text"]]
    return {"text": texts, "trajectory": [world.run(rng).trajectory() for _ in counts["trajectory"]]}


def milliseconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return (time.perf_counter() - start) * 1000


def exact_scan(vector):
    with connection.cursor() as cursor:
        sql = f"SELECT id FROM {Embedding._meta.db_table} ORDER BY main <#> %s LIMIT %s"
        cursor.execute(sql, [HalfVector(vector).to_text(), K])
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

    def recall(self, field, queries):
        """The share of results that score as high as the exact ranking's tenth. Its ties all count."""
        allowed = Incident.objects.filter(team=self.team) if self.filters else Incident.objects.visible_to(self.team)
        if field == "text" and not self.filters:
            tenths = [best[K - 1].score for best in best_for_texts(self.team, queries, K)]
        elif allowed.count() <= MOST_FOR_EXACT_RUNS:
            tenths = [exact_ranking(self.team, query, allowed)[K - 1].score for query in queries]
        else:
            return ""
        results = (exact_ranking(self.team, q, Incident.objects.filter(uid__in=self.ask(field, q))) for q in queries)
        return fmean(sum(s.score >= tenth for s in found) / K for found, tenth in zip(results, tenths, strict=True))


def latencies(client, field, queries):
    """Each query is new to the hub."""
    for query in queries[TIMED[field] :]:
        client.ask(field, query)
    return np.percentile([milliseconds(client.ask, field, query) for query in queries[: TIMED[field]]], [50, 95])


def measure(hub, large, small, queries, checked):
    wide, narrow = Client(hub, large), Client(hub, small, scope="own")
    times = {field: latencies(wide, field, asked) for field, asked in queries.items()}
    scan = median(milliseconds(exact_scan, v) for v in embed(settings.EMBEDDING_MODEL, queries["text"][:SCANS]))
    for field, asked in queries.items():
        count = TIMED[field] if field == "text" else checked
        recalls = wide.recall(field, asked[:count]), narrow.recall(field, asked[:checked])
        print_row(f"{Incident.objects.count():,}", field, *(round(ms) for ms in (*times[field], scan)), *recalls)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--checked", type=int, default=12, help="queries to check by run, and as the small team")
    options = parser.parse_args()
    with open_hub() as postgres:
        model_files.fetch(settings.EMBEDDING_MODEL)
        spaces.adopt_configured_model()
        world = World(options.data)
        large, small, sharing = (ensure_project(f"{name}/runs") for name in ("large", "small", "sharing"))

        def owner_of(number):
            """`small` owns 0.1%. `large` sees all the rest, which is the most work a search can have."""
            return (small, "team") if number % 1000 == 0 else (sharing, "hub") if number % 3 == 0 else (large, "team")

        print_row("Incidents", "Query", "Median ms", "p95 ms", "Exact scan ms", f"Recall@{K}", "Of the small team")
        for size in options.sizes:
            loading.fill(world, size, owner_of)
            with Hub(DATABASE_URL=postgres.url, ERRORHUB_SECRET_KEY=settings.SECRET_KEY) as hub:
                measure(hub.start("web"), large, small, make_queries(world), options.checked)  # no worker takes a core


if __name__ == "__main__":
    main()
