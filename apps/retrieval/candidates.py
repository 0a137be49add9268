"""Narrows the hub to a few hundred incidents that are worth an exact score: by sketch, and by rare terms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from django.db import connection, transaction
from django.db.models import QuerySet

from apps.incidents.models import Incident
from apps.incidents.visibility import audiences
from apps.retrieval import fusion, vectors
from apps.retrieval.fusion import View
from apps.retrieval.models import Entry, Sketch, Space
from apps.retrieval.probes import RunProbe, TextProbe, Weights
from apps.retrieval.rarity import Rarity
from apps.teams.models import Team


class Effort(NamedTuple):
    by_sketch: int
    by_terms: int  # for each view
    postings: int  # how many index rows it may read for its terms


# Enough for a recall of 0.95 at 100,000 incidents. A run's sketch leaves out its words, so it needs more.
FOR_TEXT = Effort(by_sketch=110, by_terms=20, postings=2500)
FOR_RUN = Effort(by_sketch=500, by_terms=200, postings=6000)
MAX_LOOKUPS = 150
MAX_POSTINGS = 750  # for one look-up. A term with more is common.

# The planner does not know that reading an entry's keys costs more than its whole index look-up, nor that a second
# parallel worker takes longer to start than it saves on a narrow table.
LOOKUP_SETTING = "enable_seqscan = off"
SCAN_SETTING = "max_parallel_workers_per_gather = 1"

SCAN = f"""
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

# The cosines that count as near. A run's lies a little under the level where its views start to score.
NEAR_CAUSE = 0.08
NEAR_RUN = 0.25

# What a diagnosis's share of the query's words comes to as a score, at a usual length.
CAUSE_LOOKUP_WORTH = 0.2

# Each look-up is for the entries that hold all of some keys. Every view gets its own share of the candidates, and of
# runs that hold the same, the shortest scores best.
LOOKUP = f"""
    SELECT incident_id FROM (
        SELECT incident_id, row_number() OVER (PARTITION BY view ORDER BY sum(weight) + max(common) DESC, min(size))
        FROM unnest(%(view)s::text[], %(keys)s::text[], %(weight)s::real[], %(common)s::real[], %(most)s::int[])
            AS wanted(view, keys, weight, common, most),
        LATERAL (
            SELECT incident_id, size FROM {Entry._meta.db_table} WHERE keys @> wanted.keys::int[] LIMIT wanted.most
        ) AS hit
        WHERE {{only}} GROUP BY view, incident_id
    ) AS ranked WHERE row_number <= %(limit)s
"""


@dataclass(frozen=True)
class Scope:
    """What one search may return. Both conditions apply inside each query, so a small team still gets its k."""

    team: Team
    space: Space
    only: QuerySet[Incident] | None = None
    k: int = 10

    @property
    def extra(self) -> int:
        """How many more results are wanted than the efforts were measured for."""
        return max(0, self.k - 10)


class Lookup(NamedTuple):
    view: View
    terms: list[int]
    cost: float  # how many entries it is expected to add to the work
    weight: float = 0.0  # of its rare term
    common: float = 0.0  # of its common terms, which count once however many look-ups find them
    most: int = MAX_POSTINGS


def for_text(scope: Scope, probe: TextProbe, among_causes: Rarity) -> set[int]:
    """Look-ups find rare words and errors. The scan comes second, because it waits for the embedding."""
    errors = _scaled(probe.error_lines, 1 - fusion.ERROR_WORDS_SHARE) | _scaled(
        probe.error_words, fusion.ERROR_WORDS_SHARE
    )
    lookups = [
        *_with_common_terms(View.ERROR, errors, probe.rarity),
        *_with_common_terms(View.WORDS, probe.words, probe.rarity),
        *_one_by_one(View.CAUSE, _scaled(probe.cause_words, CAUSE_LOOKUP_WORTH), among_causes),
    ]
    return _by_terms(scope, lookups, FOR_TEXT) | _by_sketch(scope, TEXT_SCAN, _text_scan_values(probe), FOR_TEXT)


def for_run(scope: Scope, probe: RunProbe) -> set[int]:
    lookups = _one_by_one(View.WORDS, {term: weight**2 for term, weight in probe.words.items()}, probe.rarity)
    return _by_terms(scope, lookups, FOR_RUN) | _by_sketch(scope, RUN_SCAN, _run_scan_values(probe), FOR_RUN)


def _text_scan_values(probe: TextProbe) -> dict[str, Any]:
    """For an estimate of the cause, symptom and task views' scores."""
    bits = len(probe.vector)
    cause_top, cause_slope = _line(fusion.CAUSE_MEANING_WORTH * float(np.linalg.norm(probe.cause_vector)), bits)
    floor, worth = fusion.TEXT_FLOOR_AND_WORTH[View.TASK]
    run_top, run_slope = _line(worth / (1 - floor), bits)
    words = _scaled(probe.cause_words, fusion.CAUSE_WORDS_WORTH) | _scaled(probe.concepts, fusion.CAUSE_CONCEPTS_WORTH)
    return {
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


def _run_scan_values(probe: RunProbe) -> dict[str, Any]:
    symptom, task = probe.embedded.result()
    sketches = {
        View.SYMPTOM: vectors.sketch(symptom),
        View.TASK: vectors.sketch(task),
        View.BEHAVIOUR: vectors.behaviour_sketch(vectors.behaviour_vector(probe.views.behaviour)),
    }
    slopes = {f"{view}_slope": fusion.RUN_SHARES[view] / len(bits) for view, bits in sketches.items()}
    return {**{view.value: bits for view, bits in sketches.items()}, **slopes}


def _line(worth: float, bits: int) -> tuple[float, float]:
    """`worth` times the cosine of two vectors is about `top - slope * d`, when their sketches differ in d bits."""
    return worth * math.pi / 2, worth * math.pi / bits


def _scaled(weights: Weights, factor: float) -> Weights:
    return {term: weight * factor for term, weight in weights.items()}


def _one_by_one(view: View, weights: Weights, rarity: Rarity) -> list[Lookup]:
    costs = rarity.expected_entries(np.array(list(weights), np.int32)).tolist()
    return [Lookup(view, [term], cost, weight) for (term, weight), cost in zip(weights.items(), costs, strict=True)]


def _with_common_terms(view: View, weights: Weights, rarity: Rarity) -> list[Lookup]:
    """A common term has too many entries to read. It is asked for together with the others, and with each rare one."""
    singles = _one_by_one(view, weights, rarity)
    rare = [lookup for lookup in singles if lookup.cost <= MAX_POSTINGS]
    common = [lookup for lookup in singles if lookup.cost > MAX_POSTINGS]
    if not common:
        return rare
    together = [term for lookup in common for term in lookup.terms]
    weight = sum(lookup.weight for lookup in common)
    both = [Lookup(view, [*lookup.terms, *together], lookup.cost / 4, common=weight) for lookup in rare]
    # In case no entry holds them all, the two rarest of them get a look of their own.
    rarest = sorted(common, key=lambda lookup: lookup.cost)[:2]
    few = FOR_TEXT.by_terms
    some = [Lookup(view, lookup.terms, few, common=lookup.weight, most=few) for lookup in rarest]
    return [*rare, *both, *some, Lookup(view, together, few, common=weight, most=few)]


def _by_sketch(scope: Scope, scan: Scan, values: dict[str, Any], effort: Effort) -> set[int]:
    limit = effort.by_sketch + 4 * scope.extra
    values = values | {"audiences": audiences(scope.team), "space": scope.space.pk, "limit": limit}
    for near in (scan.near, "true"):
        query = SCAN.replace("{near}", near).replace("{estimate}", scan.estimate)
        if len(found := _incidents(scope, SCAN_SETTING, query, values)) == limit:
            break
    return set(found)


def _by_terms(scope: Scope, lookups: Sequence[Lookup], effort: Effort) -> set[int]:
    """Makes the look-ups that are worth the most for their cost, until the budget is spent."""
    ranked = sorted(lookups, key=lambda lookup: lookup.cost / (lookup.weight + lookup.common))[:MAX_LOOKUPS]
    spent = np.cumsum([min(lookup.cost, lookup.most) for lookup in ranked])
    chosen, readers = ranked[: np.searchsorted(spent, effort.postings) + 1], audiences(scope.team)
    values: dict[str, Any] = {
        column: [getattr(lookup, column) for lookup in chosen] * len(readers)
        for column in ("view", "weight", "common", "most")
    }
    keys = (vectors.keys(np.array(lookup.terms), audience) for audience in readers for lookup in chosen)
    values |= {"keys": [str(set(together)) for together in keys], "limit": effort.by_terms + scope.extra}
    return set(_incidents(scope, LOOKUP_SETTING, LOOKUP, values))


def _incidents(scope: Scope, setting: str, query: str, values: dict[str, Any]) -> list[int]:
    only = "true"
    if scope.only is not None:
        subquery, parameters = scope.only.values("pk").query.sql_with_params()
        names = [f"only_{number}" for number in range(len(parameters))]
        only = f"incident_id IN ({subquery % tuple(f'%({name})s' for name in names)})"
        values = values | dict(zip(names, parameters, strict=True))
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(f"SET LOCAL {setting}")
        cursor.execute(query.replace("{only}", only), values)
        return [incident for (incident,) in cursor.fetchall()]
