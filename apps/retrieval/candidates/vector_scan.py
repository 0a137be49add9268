"""Candidates by meaning and behaviour: a scan of the sketches estimates each entry's score."""

import math
from typing import Any, NamedTuple

import numpy as np

from apps.core import side_queries
from apps.incidents.visibility import audiences
from apps.retrieval.features.embedding import Vectors
from apps.retrieval.index import vectors
from apps.retrieval.index.vectors import scaled
from apps.retrieval.models import CauseSketch, Sketch
from apps.retrieval.query.parsing import RunQuery, TextQuery
from apps.retrieval.query.scope import Scope
from apps.retrieval.scoring import fusion
from apps.retrieval.scoring.fusion import View

# Enough for a recall of 0.95 at 100,000 incidents. A run's sketch leaves out its words, so it needs more.
TEXT_CANDIDATES = 110
RUN_CANDIDATES = 500

# The cosines that count as near. A run's lies a little under the level where its views start to score.
NEAR_CAUSE = 0.08
NEAR_RUN = 0.25

# Among this many runs, thousands are that near by chance, and the candidates are all much nearer.
MANY_RUNS = 30_000
NEAR_AMONG_MANY_RUNS = 0.35

# The planner prices a comparison of bits like an addition, so for a run it would leave the second core idle. A text's
# two scans take a core each.
PLANNER = "max_parallel_workers_per_gather = 1"
EAGER_FOR_A_WORKER = "parallel_setup_cost = 10"
NO_WORKER = "max_parallel_workers_per_gather = 0"

# The first two conditions are checked for every row, and `= ANY` or a narrower integer would take a tenth longer.
QUERY = """
    SELECT incident_id, {estimate} AS estimate FROM {table}
    WHERE (audience = %(own)s::bigint OR audience = %(shared)s::bigint) AND space_id = %(space)s::bigint
        AND {{only}} AND ({near})
    ORDER BY estimate DESC LIMIT %(limit)s
"""


class Scan(NamedTuple):
    """Ranking a row costs more than reading it, so only those that are `near` are ranked, unless they are too few."""

    table: str
    estimate: str
    near: str = "true"


CAUSES_FOR_TEXT = Scan(
    CauseSketch._meta.db_table,
    "%(cause_top)s - %(cause_slope)s * (main <~> %(cause)s) - (words <#> %(words)s)",
    near="main <~> %(cause)s < %(cause_near)s",
)
RUNS_FOR_TEXT = Scan(
    Sketch._meta.db_table,
    "%(text_top)s - %(text_slope)s * least(main <~> %(text)s, task <~> %(text)s)",
    near="main <~> %(text)s < %(text_near)s OR task <~> %(text)s < %(text_near)s",
)
FOR_RUN = Scan(
    Sketch._meta.db_table,
    """-%(symptom_slope)s * (main <~> %(symptom)s) - %(task_slope)s * (task <~> %(task)s)
    - %(behaviour_slope)s * (behaviour <~> %(behaviour)s)""",
)


def for_text(scope: Scope, query: TextQuery) -> set[int]:
    words = scaled(query.cause_words, fusion.CAUSE_WORDS_WORTH) | scaled(query.concepts, fusion.CAUSE_CONCEPTS_WORTH)
    cause_worth = fusion.CAUSE_MEANING_WORTH * float(np.linalg.norm(query.cause_vector))
    floor, worth = fusion.TEXT_FLOOR_AND_WORTH[View.TASK]
    is_crowded = scope.only is None and query.rarity.population >= MANY_RUNS
    values = {
        "words": vectors.sparse(words).to_text(),
        **_line("cause", query.cause_vector, cause_worth, 0, NEAR_CAUSE),
        **_line("text", query.vector, worth / (1 - floor), floor, NEAR_AMONG_MANY_RUNS if is_crowded else NEAR_RUN),
    }
    limit = _limit(scope, TEXT_CANDIDATES)
    found = _best_of_both(scope, CAUSES_FOR_TEXT, RUNS_FOR_TEXT, values, limit)
    if len(found) < limit:
        causes, runs = CAUSES_FOR_TEXT._replace(near="true"), RUNS_FOR_TEXT._replace(near="true")
        found = _best_of_both(scope, causes, runs, values, limit)
    return set(found)


def for_run(scope: Scope, query: RunQuery) -> set[int]:
    symptom, task = query.embedded.result()
    sketches = {
        View.SYMPTOM: vectors.sketch(symptom),
        View.TASK: vectors.sketch(task),
        View.BEHAVIOUR: vectors.behaviour_sketch(vectors.behaviour_vector(query.views.behaviour)),
    }
    slopes = {f"{view}_slope": fusion.RUN_SHARES[view] / len(bits) for view, bits in sketches.items()}
    values = {**{view.value: bits for view, bits in sketches.items()}, **slopes}
    found = _best(scope, FOR_RUN, values, _limit(scope, RUN_CANDIDATES), PLANNER, EAGER_FOR_A_WORKER)
    return {incident for incident, _ in found}


def _line(name: str, vector: Vectors, worth: float, floor: float, near: float) -> dict[str, Any]:
    """Where two sketches differ in d bits, `worth * (cosine - floor)` of their vectors is about `top - slope * d`."""
    return {
        name: vectors.sketch(vector),
        f"{name}_top": worth * (math.pi / 2 - floor),
        f"{name}_slope": worth * math.pi / len(vector),
        f"{name}_near": math.ceil(len(vector) * math.acos(near) / math.pi),
    }


def _limit(scope: Scope, candidates: int) -> int:
    return candidates + 4 * scope.extra


def _best_of_both(scope: Scope, one: Scan, other: Scan, values: dict[str, Any], limit: int) -> list[int]:
    beside = side_queries.start(lambda: _best(scope, one, values, limit, NO_WORKER))
    found = _best(scope, other, values, limit, NO_WORKER) + beside.result()
    return [incident for incident, _ in sorted(found, key=lambda row: -row[1])[:limit]]


def _best(scope: Scope, scan: Scan, values: dict[str, Any], limit: int, *planner: str) -> list[tuple[int, float]]:
    own, shared = audiences(scope.team)
    bounds = {"own": own, "shared": shared, "space": scope.space.pk, "limit": limit}
    return scope.rows(QUERY.format(**scan._asdict()), values | bounds, *planner)
