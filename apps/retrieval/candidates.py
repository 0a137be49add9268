"""Narrows the hub to a few hundred incidents that are worth an exact score: by sketch, and by rare terms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.db import connection, transaction
from django.db.models import Expression, QuerySet
from django.db.models.functions import Least
from pgvector.django import HammingDistance

from apps.incidents.models import Incident
from apps.incidents.visibility import audiences
from apps.retrieval import fusion, vectors
from apps.retrieval.fusion import View
from apps.retrieval.models import Entry, Sketch, Space
from apps.retrieval.probes import RunProbe, TextProbe, Weights
from apps.retrieval.rarity import Rarities, Rarity
from apps.teams.models import Team

BY_SKETCH = 200
BY_TERMS = 100

# How many index rows one search may read for its terms. The rarest are taken first; a common one says little.
TEXT_POSTINGS = 4000
RUN_POSTINGS = 12_000
MAX_LOOKUPS = 300

# LIMIT also keeps the planner from trading the inverted index for a filter's.
POSTINGS = f"""
    SELECT hit.incident_id
    FROM unnest(%s::int[], %s::real[]) AS probe(key, weight), LATERAL (
        SELECT incident_id FROM {Entry._meta.db_table} WHERE keys @> ARRAY[probe.key] LIMIT %s
    ) AS hit
    {{filter}}
    GROUP BY hit.incident_id ORDER BY sum(probe.weight) DESC, hit.incident_id DESC LIMIT %s
"""


@dataclass(frozen=True)
class Scope:
    """What one search may return. Both conditions apply inside each query, so a small team still gets its k."""

    team: Team
    space: Space
    only: QuerySet[Incident] | None = None


def for_text(scope: Scope, probe: TextProbe, rarities: Rarities) -> set[int]:
    bits = vectors.sketch(probe.vector)
    distance = Least(HammingDistance("main", bits), HammingDistance("task", bits))
    groups = [
        (probe.error_lines, rarities.runs),
        (probe.error_words, rarities.runs),
        (probe.words, rarities.runs),
        (probe.cause_words, rarities.causes),
        (probe.concepts, rarities.causes),
    ]
    return _by_sketch(scope, Sketch.objects.all(), distance) | _by_terms(scope, groups, TEXT_POSTINGS)


def for_run(scope: Scope, probe: RunProbe) -> set[int]:
    sketches = {
        ("main", View.SYMPTOM): vectors.sketch(probe.symptom),
        ("task", View.TASK): vectors.sketch(probe.task),
        ("behaviour", View.BEHAVIOUR): vectors.behaviour_sketch(vectors.behaviour_vector(probe.views.behaviour)),
    }
    first, *others = (
        HammingDistance(column, bits) * (fusion.RUN_SHARES[view] / len(bits))
        for (column, view), bits in sketches.items()
    )
    runs = Sketch.objects.filter(behaviour__isnull=False)
    return _by_sketch(scope, runs, sum(others, first)) | _by_terms(scope, [(probe.words, probe.rarity)], RUN_POSTINGS)


def _by_sketch(scope: Scope, sketches: QuerySet[Sketch], distance: Expression) -> set[int]:
    sketches = sketches.visible_to(scope.team).filter(space=scope.space)  # type: ignore[attr-defined]
    if scope.only is not None:
        sketches = sketches.filter(incident__in=scope.only)
    return set(sketches.order_by(distance).values_list("incident", flat=True)[:BY_SKETCH])


def _by_terms(scope: Scope, groups: Sequence[tuple[Weights, Rarity]], budget: int) -> set[int]:
    terms = np.array([term for weights, _ in groups for term in weights], np.int32)
    worth = np.array([weight for weights, _ in groups for weight in weights.values()])
    cost = np.concatenate([rarity.expected_entries(np.array(list(w), np.int32)) for w, rarity in groups])
    order = np.argsort(cost / worth, kind="stable")[:MAX_LOOKUPS]
    chosen = order[np.cumsum(cost[order].clip(max=budget / 2)) <= budget]

    readers = audiences(scope.team)
    keys = [key for audience in readers for key in vectors.keys(terms[chosen], audience)]
    only, parameters = ("", ()) if scope.only is None else scope.only.values("pk").query.sql_with_params()
    with transaction.atomic(), connection.cursor() as cursor:
        # The planner does not know that reading an entry's keys costs more than its whole index look-up.
        cursor.execute("SET LOCAL enable_seqscan = off")
        cursor.execute(
            POSTINGS.format(filter=only and f"WHERE hit.incident_id IN ({only})"),
            [keys, worth[chosen].tolist() * len(readers), budget // 2, *parameters, BY_TERMS],
        )
        return {incident for (incident,) in cursor.fetchall()}
