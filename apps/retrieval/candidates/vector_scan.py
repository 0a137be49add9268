"""Candidates by meaning and behaviour: a scan of the sketches estimates each entry's score."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from apps.core import side_queries
from apps.incidents.visibility import audiences
from apps.retrieval.candidates import scans
from apps.retrieval.candidates.scans import Scan
from apps.retrieval.features.embedding import Vectors
from apps.retrieval.index import vectors
from apps.retrieval.index.vectors import scaled
from apps.retrieval.query.parsing import Query, RunQuery, TextQuery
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

# A text reads the cells nearest to it: about so many sketches for each vector, and never a smaller share than this.
# A cause needs more, since its words count too, and they are in no centre.
RUNS_READ, CAUSES_READ = 40_000, 150_000
LEAST_SHARE = 0.03
# Past this share, it is quicker to read them all in order.
MOST_SHARE = 0.4

# A sketch's estimate is rough, so this many more than are wanted get a look at their vectors.
SECOND_LOOKS = 300
# Among many runs, a filter is first tried on this many of the best.
BEFORE_A_FILTER = 2000


def for_text(scope: Scope, query: TextQuery) -> set[int]:
    words = scaled(query.cause_words, fusion.CAUSE_WORDS_WORTH) | scaled(query.concepts, fusion.CAUSE_CONCEPTS_WORTH)
    floor, worth = fusion.TEXT_FLOOR_AND_WORTH[View.TASK]
    is_crowded = scope.only is None and query.rarity.population >= MANY_RUNS
    values = {
        "words": vectors.sparse(words).to_text(),
        **_line("cause", query.cause_vector, fusion.CAUSE_MEANING_WORTH, 0, NEAR_CAUSE),
        **_line("text", query.vector, worth / (1 - floor), floor, NEAR_AMONG_MANY_RUNS if is_crowded else NEAR_RUN),
        "cause_share": max(LEAST_SHARE, CAUSES_READ / max(1, query.rarity_among_causes.population)),
        "text_share": max(LEAST_SHARE, RUNS_READ / max(1, query.rarity.population)),
    }
    limit = _limit(scope, TEXT_CANDIDATES)
    for causes, runs in dict.fromkeys(_ever_wider(scope, query, values["cause_share"], values["text_share"])):
        if len(found := _best_of_both(scope, causes, runs, values, limit)) == limit:
            break
    return set(found)


def _ever_wider(scope: Scope, query: TextQuery, cause_share: float, run_share: float) -> Iterator[tuple[Scan, Scan]]:
    causes = scans.CAUSES_IN_CELLS if cause_share < MOST_SHARE else scans.CAUSES_FOR_TEXT
    runs = scans.RUNS_IN_CELLS if run_share < MOST_SHARE else scans.RUNS_FOR_TEXT
    if _filters_many(scope, query):
        yield causes.filtered_after(BEFORE_A_FILTER), runs.filtered_after(BEFORE_A_FILTER)
    else:
        yield causes, runs
        yield causes._replace(near="true"), runs._replace(near="true")
    yield scans.CAUSES_FOR_TEXT._replace(near="true"), scans.RUNS_FOR_TEXT._replace(near="true")


def for_run(scope: Scope, query: RunQuery) -> set[int]:
    symptom, task = query.embedded.result()
    sketches = {
        View.SYMPTOM: vectors.sketch(symptom),
        View.TASK: vectors.sketch(task),
        View.BEHAVIOUR: vectors.behaviour_sketch(vectors.behaviour_vector(query.views.behaviour)),
    }
    slopes = {f"{view}_slope": fusion.RUN_SHARES[view] / len(bits) for view, bits in sketches.items()}
    values = {**{view.value: bits for view, bits in sketches.items()}, **slopes}
    limit = _limit(scope, RUN_CANDIDATES)
    for scan in (
        [scans.FOR_RUN.filtered_after(BEFORE_A_FILTER), scans.FOR_RUN]
        if _filters_many(scope, query)
        else [scans.FOR_RUN]
    ):
        if len(found := _best(scope, scan, values, limit, PLANNER, EAGER_FOR_A_WORKER)) == limit:
            break
    return {row[0] for row in found}


def _filters_many(scope: Scope, query: Query) -> bool:
    return scope.only is not None and query.rarity.population >= MANY_RUNS


def _line(name: str, vector: Vectors, worth: float, floor: float, near: float) -> dict[str, Any]:
    """Where two sketches differ in d bits, `worth * (product - floor)` of their vectors is about `top - slope * d`."""
    scale = worth * float(np.linalg.norm(vector))
    return {
        name: vectors.sketch(vector),
        f"{name}_top": scale * math.pi / 2 - worth * floor,
        f"{name}_slope": scale * math.pi / len(vector),
        f"{name}_near": math.ceil(len(vector) * math.acos(near) / math.pi),
        f"{name}_vector": vectors.dense(vector),
        f"{name}_worth": worth,
        f"{name}_floor": floor,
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
    bounds["scanned"] = limit + SECOND_LOOKS if scan.closer else limit
    return scope.rows(scan.sql, values | bounds, *planner)
