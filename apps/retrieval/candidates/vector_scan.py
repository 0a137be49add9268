"""Candidates by meaning and behaviour: a scan of the sketches estimates each entry's score."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from apps.core import side_queries
from apps.incidents.visibility import audiences
from apps.retrieval.features.embedding import Vectors
from apps.retrieval.index import cells, vectors
from apps.retrieval.index.vectors import scaled
from apps.retrieval.models import BaseSketch, CauseSketch, Cell, Embedding, Sketch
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
BEFORE_A_FILTER = 2000

QUERY = """
    SELECT incident_id, entry_id, {estimate} AS estimate, {kept} AS kept FROM ({rows}) AS sketch
    WHERE {{only}} AND ({near}) ORDER BY estimate DESC LIMIT %(scanned)s
"""
SECOND_LOOK = f"""
    SELECT incident_id, {{closer}} AS closer FROM ({{scan}}) AS scanned, LATERAL (
        SELECT main, task FROM {Embedding._meta.db_table}
        WHERE entry_id = scanned.entry_id AND space_id = %(space)s LIMIT 1
    ) AS vectors ORDER BY closer DESC LIMIT %(limit)s
"""

# This is checked for every row, and `= ANY` or a narrower integer would take a tenth longer.
VISIBLE = "(audience = %(own)s::bigint OR audience = %(shared)s::bigint) AND space_id = %(space)s::bigint"
NEAREST_CELLS = f"""
    SELECT id FROM (
        SELECT id, percent_rank() OVER (PARTITION BY audience ORDER BY centre <#> %({{name}}_vector)s::halfvec)
        FROM {Cell._meta.db_table} WHERE {VISIBLE} AND is_cause = {{is_cause}} AND "column" = '{{column}}'
    ) AS ranked WHERE percent_rank < %({{name}}_share)s
"""


class Scan(NamedTuple):
    """Ranking a row costs more than reading it, so only those that are `near` are ranked, unless they are too few."""

    rows: str
    estimate: str
    near: str = "true"
    closer: str = ""  # a better estimate, from the vectors
    kept: str = "0"  # what that needs from the sketch

    def filtered_last(self) -> "Scan":
        """A filter that leaves many is slow to apply to all. One that leaves few will leave too few of these."""
        best = f"WHERE {self.near} ORDER BY {self.estimate} DESC LIMIT {BEFORE_A_FILTER}"
        return self._replace(rows=f"SELECT * FROM ({self.rows}) AS sketch {best}", near="true")


def _all_rows(table: type[BaseSketch]) -> str:
    return f"SELECT * FROM {table._meta.db_table} WHERE {VISIBLE}"


def _rows_in_cells(table: type[BaseSketch], name: str, *more: str) -> str:
    """Those in no cell, and those in the cells nearest to the named vector. These bring only that cell's column."""
    columns = cells.COLUMNS[table]

    def select(*read: str) -> str:
        listed = [column if column in read else "NULL::varbit" for column in columns]
        return f"SELECT {', '.join(['incident_id, entry_id', *listed, *more])} FROM {table._meta.db_table}"

    nearest = {c: NEAREST_CELLS.format(name=name, is_cause=table is CauseSketch, column=c) for c in columns}
    placed = [f"{select(c)} WHERE {c}_cell IS NOT NULL AND {c}_cell = ANY(ARRAY({ids}))" for c, ids in nearest.items()]
    return " UNION ALL ".join([f"{select(*columns)} WHERE main_cell IS NULL AND {VISIBLE}", *placed])


CAUSES_FOR_TEXT = Scan(
    _all_rows(CauseSketch),
    "%(cause_top)s - %(cause_slope)s * (main <~> %(cause)s) - (words <#> %(words)s)",
    near="main <~> %(cause)s < %(cause_near)s",
    closer="1 - (1 + %(cause_worth)s * (main <#> %(cause_vector)s::halfvec)) * (1 + (kept <#> %(words)s))",
    kept="words",
)
RUNS_FOR_TEXT = Scan(
    _all_rows(Sketch),
    "%(text_top)s - %(text_slope)s * least(main <~> %(text)s, task <~> %(text)s)",
    near="main <~> %(text)s < %(text_near)s OR task <~> %(text)s < %(text_near)s",
    closer="""-%(text_worth)s
    * (%(text_floor)s + least(main <#> %(text_vector)s::halfvec, task <#> %(text_vector)s::halfvec))""",
)
CAUSES_IN_CELLS = CAUSES_FOR_TEXT._replace(rows=_rows_in_cells(CauseSketch, "cause", "words"))
RUNS_IN_CELLS = RUNS_FOR_TEXT._replace(rows=_rows_in_cells(Sketch, "text"))
FOR_RUN = Scan(
    _all_rows(Sketch),
    """-%(symptom_slope)s * (main <~> %(symptom)s) - %(task_slope)s * (task <~> %(task)s)
    - %(behaviour_slope)s * (behaviour <~> %(behaviour)s)""",
)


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
    causes = CAUSES_IN_CELLS if cause_share < MOST_SHARE else CAUSES_FOR_TEXT
    runs = RUNS_IN_CELLS if run_share < MOST_SHARE else RUNS_FOR_TEXT
    if _filters_many(scope, query):
        yield causes.filtered_last(), runs.filtered_last()
    else:
        yield causes, runs
        yield causes._replace(near="true"), runs._replace(near="true")
    yield CAUSES_FOR_TEXT._replace(near="true"), RUNS_FOR_TEXT._replace(near="true")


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
    for scan in [FOR_RUN.filtered_last(), FOR_RUN] if _filters_many(scope, query) else [FOR_RUN]:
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
    sql = QUERY.format(**scan._asdict())
    sql = SECOND_LOOK.format(scan=sql, closer=scan.closer) if scan.closer else sql
    return scope.rows(sql, values | bounds, *planner)
