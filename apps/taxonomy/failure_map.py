"""A map of failures, on which those with like causes lie together."""

import functools
from dataclasses import dataclass

import numpy as np
from django.db.models import F

from apps.incidents.groups import Category, Placement
from apps.incidents.models import Incident
from apps.retrieval.query.filters import Filters, by_mistake
from apps.taxonomy import causes, features, seed_matching, unconfirmed
from apps.taxonomy.mistakes import MISTAKES
from apps.teams.models import Team

# Laying out takes a second or two at this size.
POINTS = 500
GRID = (48, 34)

# Beside the kind of mistake, this much of an undiagnosed run's place comes from its fault, and from how it ended.
FAULT_WEIGHT, SYMPTOM_WEIGHT = 0.5, 0.35


@dataclass(frozen=True)
class Point:
    incident: Incident
    x: float  # this and the next from 0 to 1
    y: float
    category: Category | None  # it may be only proposed
    cause: str
    is_unconfirmed: bool


def points(team: Team, filters: Filters, skip: int = 0) -> list[Point]:
    """Of the newest incidents after `skip`."""
    listed = filters.incidents(team)
    listed = Incident.objects.listed_for(team) if listed is None else listed
    incidents = {
        incident.pk: incident for incident in listed.only("uid", "title").order_by("-pk")[skip : skip + POINTS]
    }
    best = causes.best(team).filter(incident__in=incidents)
    incident_of, found = dict(best.values_list("pk", "incident")), causes.read(best, POINTS)
    vectors = {pk: SYMPTOM_WEIGHT * vector for pk, vector in causes.symptoms(incidents).items()}
    told = {incident_of[cause.diagnosis]: cause.text for cause in found}
    vectors |= {incident_of[cause.diagnosis]: cause.vector for cause in found}
    categories = {incident_of[pk]: category for pk, category in _categories(list(incident_of), team).items()}

    holders, faults = by_mistake(team), unconfirmed.incidents(team).filter(pk__in=vectors)
    rows = faults.values_list("pk", F(unconfirmed.MISTAKE), "recurrence__fingerprint__title")
    texts = list({text for _, mistake, title in rows for text in (MISTAKES[mistake].description, title)})
    embedded = dict(zip(texts, seed_matching.vectors_of(texts), strict=True))
    for pk, mistake, title in rows:
        kind, fault = embedded[MISTAKES[mistake].description], embedded[title]
        vectors[pk], told[pk] = vectors[pk] + kind + FAULT_WEIGHT * fault, title
        if mistake in holders and holders[mistake].state != Category.State.REJECTED:
            categories[pk] = holders[mistake]
    if not vectors:
        return []
    stacked = features.unit(np.array(list(vectors.values()), np.float32))
    diagnosed = set(incident_of.values())
    return [
        Point(incidents[pk], x, y, categories.get(pk), told.get(pk, ""), pk not in diagnosed)
        for pk, (x, y) in zip(vectors, _layout(stacked.tobytes(), len(stacked)), strict=True)
    ]


def _categories(diagnoses: list[int], team: Team) -> dict[int, Category]:
    """A proposal stands in for a seed that the hub only guessed, so that it can be judged on the map."""
    usable = [Category.State.ACCEPTED, Category.State.PROPOSED]
    rows = Placement.objects.visible_to(team).filter(diagnosis__in=diagnoses, is_doubtful=False)
    rows = (rows.filter(category__state__in=usable) | rows.filter(how=Placement.How.CORRECTED)).select_related(
        "category"
    )
    placed = {row.diagnosis_id: row.category for row in rows.order_by("how", F("team").asc(nulls_first=True), "fit")}
    return {diagnosis: category for diagnosis, category in placed.items() if category}


@functools.lru_cache(maxsize=8)
def _layout(packed: bytes, count: int) -> list[tuple[float, float]]:
    """t-SNE, and then each takes the nearest free place on a grid, so that no point hides another."""
    from sklearn.manifold import TSNE

    if count < 3:
        return [((n + 1) / (count + 1), 0.5) for n in range(count)]
    vectors = np.frombuffer(packed, np.float32).reshape(count, -1)
    noise = np.random.default_rng(0).normal(0, 0.1 / vectors.shape[1] ** 0.5, vectors.shape).astype(np.float32)
    # The library's rate is at least 50, which flings some of a few dozen points among strangers.
    tsne = TSNE(perplexity=count**0.5, learning_rate=count / 12, max_iter=500, random_state=0)
    flat = tsne.fit_transform(vectors + noise)
    flat = (flat - flat.min(axis=0)) / np.ptp(flat, axis=0).clip(min=1e-6)
    columns, rows = (np.linspace(0, 1, size) for size in GRID)
    free, placed = np.array([(x, y) for x in columns for y in rows]), []
    for point in flat:
        placed.append(free[nearest := int(np.linalg.norm((free - point) * GRID, axis=1).argmin())])
        free = np.delete(free, nearest, axis=0)
    return [(round(x, 4), round(y, 4)) for x, y in np.array(placed).tolist()]
