"""Induced categories beside k-means, their stability, and induction at scale."""

import itertools
import random
import resource
import time
from collections import defaultdict
from statistics import fmean, mode

import tests.benchmarks.retrieval  # noqa: F401 (sets Django up)

# isort: split
import numpy as np
from django.conf import settings
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score

from apps.core import model_files
from apps.incidents.groups import Placement
from apps.incidents.models import Diagnosis
from apps.retrieval.features.embedding import _encoder
from apps.retrieval.index import spaces
from apps.taxonomy import causes, clustering, features, resemblance
from apps.teams.access import Actor
from apps.usecases.diagnoses import add_diagnosis, delete_diagnosis
from apps.usecases.inductions import start_induction
from apps.usecases.teams import ensure_project
from errorhub.runtime.database import open_hub
from tests.benchmarks import corpora
from tests.benchmarks.retrieval import loading, synthetic
from tests.benchmarks.retrieval.common import Corpus, arguments, print_row
from tests.support.api import run_jobs

REPEATS = 10


def induce(team):
    """Each incident's category."""
    start_induction(Actor.operator(team))
    run_jobs()
    placed = Placement.objects.filter(team=team, how=Placement.How.INDUCED)
    return dict(placed.values_list("diagnosis__incident", "category"))


def quality(data):
    cases = corpora.causes(data)
    corpus, truth = Corpus("causes", cases), [case.label for case in cases]
    placed = induce(corpus.team)
    for category in corpus.team.categories.all():
        print(f"  {category.placements.count():3} {category.parent} / {category}")
    print_row("Method", "AMI", "Placed", "Categories")
    labels = [placed.get(incident, -incident) for incident in corpus.incidents]
    print_row("the hub", adjusted_mutual_info_score(truth, labels), len(placed) / len(cases), len(set(placed.values())))
    plain = _encoder(settings.EMBEDDING_MODEL)._encode([case.reason for case in cases])
    for k in sorted({len(set(truth)), len(set(placed.values()))}):
        runs = (KMeans(k, random_state=seed, n_init=10).fit_predict(plain) for seed in range(REPEATS))
        print_row("k-means on plain embeddings", fmean(adjusted_mutual_info_score(truth, run) for run in runs), 1.0, k)
    seeded = Placement.objects.filter(diagnosis__team=corpus.team, how=Placement.How.CLASSIFIED).exclude(category=None)
    print(f"Placed in a seed category before any induction: {seeded.count() / len(cases):.2f}")
    placing(corpus, cases)
    stability(corpus)


def placing(corpus, cases):
    """Three quarters of the tasks make the categories, which all get accepted. The rest are new diagnoses."""
    found = causes.read(causes.best(corpus.team), len(cases))
    incident_of = dict(Diagnosis.objects.filter(team=corpus.team).values_list("pk", "incident"))
    case_of = {c.diagnosis: cases[corpus.incidents.index(incident_of[c.diagnosis])] for c in found}
    tasks, told = sorted({case.task for case in cases}), defaultdict(list)
    for seed, fold in itertools.product(range(REPEATS), range(4)):
        unseen = set(random.Random(seed).sample(tasks, len(tasks))[fold::4])
        old = [cause for cause in found if case_of[cause.diagnosis].task not in unseen]
        labels = clustering.cluster(features.vectorize(old), np.full(len(old), clustering.UNPLACED)).labels + 1
        examples = [
            resemblance.Example(cause, label) for cause, label in zip(old, labels.tolist(), strict=True) if label
        ]
        usual = {
            n: mode(case_of[e.cause.diagnosis].label for e in examples if e.category == n) for n in set(labels) - {0}
        }
        for cause in (cause for cause in found if case_of[cause.diagnosis].task in unseen):
            label, match = case_of[cause.diagnosis].label, resemblance.best_match(cause, examples)
            nearest = max(examples, key=lambda example: example.cause.vector @ cause.vector)
            told["baseline: the nearest example's category"].append(usual[nearest.category] == label)
            if match:
                told["placed" if match.is_sure else "queued as doubtful"].append(usual[match.category] == label)
    print_row("New diagnoses", "Share", "In a category whose usual label is theirs")
    for name, hits in told.items():
        print_row(name, len(hits) / (REPEATS * len(found)), fmean(hits))


def stability(corpus):
    """The share of placed incidents that keep their category's id when a tenth more arrive."""
    actor, kept = Actor.operator(corpus.team), {"adding to the proposals, as the hub does": [], "clustering afresh": []}
    for seed, (way, shares) in itertools.product(range(REPEATS), kept.items()):
        corpus.team.categories.all().delete()
        corpus.team.inductions.all().delete()
        late = Diagnosis.objects.filter(
            incident__in=random.Random(seed).sample(corpus.incidents, len(corpus.incidents) // 11)
        )
        drafts = [(diagnosis.incident, diagnosis.as_draft()) for diagnosis in late]
        for diagnosis in late:
            delete_diagnosis(actor, diagnosis)
        before = induce(corpus.team)
        for incident, draft in drafts:
            add_diagnosis(actor, incident, draft)
        if way == "clustering afresh":
            corpus.team.inductions.all().delete()
        after = induce(corpus.team)
        shares.append(fmean(after.get(incident) == category for incident, category in before.items()))
    for way, shares in kept.items():
        print(f"Stability when {way}: {fmean(shares):.2f}")


def scale(data):
    synthetic.DIAGNOSED_SHARE = 1
    world, project = synthetic.World(data), ensure_project("large/runs")
    print_row("Diagnoses", "Seconds", "Peak MB of the process, with the embedding model")
    for size in (5000, 50_000):
        loading.fill(world, size, lambda number: (project, "team"))
        for _ in range(2 if size == 5000 else 1):  # the first also imports libraries
            project.team.categories.all().delete()
            project.team.inductions.all().delete()
            start = time.perf_counter()
            induce(project.team)
        print_row(f"{size:,}", time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--scale", action="store_true", help="only that; it takes ten minutes")
    asked = parser.parse_args()
    with open_hub():
        model_files.fetch(settings.EMBEDDING_MODEL)
        spaces.adopt_configured_model()
        (scale if asked.scale else quality)(asked.data)


if __name__ == "__main__":
    main()
