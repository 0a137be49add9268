"""Candidates by meaning and behaviour: a scan of the sketches estimates each entry's score."""

import math
from typing import Any, NamedTuple

import numpy as np

from apps.incidents.visibility import audiences
from apps.retrieval import fusion, vectors
from apps.retrieval.fusion import View
from apps.retrieval.models import Sketch
from apps.retrieval.probes import RunProbe, TextProbe
from apps.retrieval.scope import Scope
from apps.retrieval.vectors import scaled

# Enough for a recall of 0.95 at 100,000 incidents. A run's sketch leaves out its words, so it needs more.
TEXT_CANDIDATES = 110
RUN_CANDIDATES = 500

# The cosines that count as near. A run's lies a little under the level where its views start to score.
NEAR_CAUSE = 0.08
NEAR_RUN = 0.25

# On a narrow table, a second parallel worker takes longer to start than it saves.
PLANNER = "max_parallel_workers_per_gather = 1"

QUERY = f"""
    SELECT incident_id FROM {Sketch._meta.db_table}
    WHERE audience = ANY(%(audiences)s) AND space_id = %(space)s AND {{only}} AND {{near}}
    ORDER BY {{estimate}} DESC LIMIT %(limit)s
"""


class Scan(NamedTuple):
    """Ranking a row costs more than reading it, so only those that are `near` are ranked, unless they are too few."""

    near: str
    estimate: str


TEXT_SCAN = Scan(
    """CASE WHEN task IS NULL THEN main <~> %(cause)s < %(near_cause)s
    ELSE least(main <~> %(text)s, task <~> %(text)s) < %(near_run)s END""",
    """CASE WHEN task IS NULL THEN %(cause_top)s - %(cause_slope)s * (main <~> %(cause)s) - (words <#> %(words)s)
    ELSE %(run_top)s - %(run_slope)s * least(main <~> %(text)s, task <~> %(text)s) END""",
)
RUN_SCAN = Scan(
    "task IS NOT NULL",
    """-coalesce(%(symptom_slope)s * (main <~> %(symptom)s) + %(task_slope)s * (task <~> %(task)s)
    + %(behaviour_slope)s * (behaviour <~> %(behaviour)s), 'infinity')""",
)


def for_text(scope: Scope, probe: TextProbe) -> set[int]:
    bits = len(probe.vector)
    cause_top, cause_slope = _line(fusion.CAUSE_MEANING_WORTH * float(np.linalg.norm(probe.cause_vector)), bits)
    floor, worth = fusion.TEXT_FLOOR_AND_WORTH[View.TASK]
    run_top, run_slope = _line(worth / (1 - floor), bits)
    words = scaled(probe.cause_words, fusion.CAUSE_WORDS_WORTH) | scaled(probe.concepts, fusion.CAUSE_CONCEPTS_WORTH)
    values = {
        "cause": vectors.sketch(probe.cause_vector),
        "text": vectors.sketch(probe.vector),
        "words": vectors.sparse(words).to_text(),
        "near_cause": bits * math.acos(NEAR_CAUSE) / math.pi,
        "near_run": bits * math.acos(NEAR_RUN) / math.pi,
        "cause_top": cause_top,
        "cause_slope": cause_slope,
        "run_top": run_top - worth * floor / (1 - floor),
        "run_slope": run_slope,
    }
    return _best(scope, TEXT_SCAN, values, TEXT_CANDIDATES)


def for_run(scope: Scope, probe: RunProbe) -> set[int]:
    symptom, task = probe.embedded.result()
    sketches = {
        View.SYMPTOM: vectors.sketch(symptom),
        View.TASK: vectors.sketch(task),
        View.BEHAVIOUR: vectors.behaviour_sketch(vectors.behaviour_vector(probe.views.behaviour)),
    }
    slopes = {f"{view}_slope": fusion.RUN_SHARES[view] / len(bits) for view, bits in sketches.items()}
    values = {**{view.value: bits for view, bits in sketches.items()}, **slopes}
    return _best(scope, RUN_SCAN, values, RUN_CANDIDATES)


def _line(worth: float, bits: int) -> tuple[float, float]:
    """`worth` times the cosine of two vectors is about `top - slope * d`, when their sketches differ in d bits."""
    return worth * math.pi / 2, worth * math.pi / bits


def _best(scope: Scope, scan: Scan, values: dict[str, Any], candidates: int) -> set[int]:
    limit = candidates + 4 * scope.extra
    values = values | {"audiences": audiences(scope.team), "space": scope.space.pk, "limit": limit}
    for near in (scan.near, "true"):
        query = QUERY.replace("{near}", near).replace("{estimate}", scan.estimate)
        if len(found := scope.incidents(query, values, PLANNER)) == limit:
            break
    return set(found)
