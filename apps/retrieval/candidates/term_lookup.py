"""Candidates by words and errors: the inverted index gives the entries with a query's rarest terms."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from apps.incidents.visibility import audiences
from apps.retrieval.index import vectors
from apps.retrieval.index.rarity import Rarity
from apps.retrieval.index.vectors import scaled
from apps.retrieval.models import Entry
from apps.retrieval.query.parsing import RunQuery, TextQuery, Weights
from apps.retrieval.query.scope import Scope
from apps.retrieval.scoring import fusion
from apps.retrieval.scoring.fusion import View


class Effort(NamedTuple):
    candidates: int  # for each view
    postings: int  # how many index rows it may read


# Enough for a recall of 0.95 at 100,000 incidents.
FOR_TEXT = Effort(candidates=20, postings=2500)
FOR_RUN = Effort(candidates=200, postings=6000)
MAX_LOOKUPS = 150
MAX_POSTINGS = 750  # for one look-up. A term with more is common.

# What a diagnosis's share of the query's words comes to as a score, at a usual length.
CAUSE_LOOKUP_WORTH = 0.2

# The planner does not know that reading an entry's keys costs more than its whole index look-up.
PLANNER = "enable_seqscan = off"

# Each look-up is for the entries that hold all of some keys. Every view gets its own share of the candidates, and of
# runs that hold the same, the shortest scores best.
QUERY = f"""
    SELECT view, incident_id FROM (
        SELECT view, incident_id,
            row_number() OVER (PARTITION BY view ORDER BY sum(weight) + max(common) DESC, min(size))
        FROM unnest(%(view)s::text[], %(keys)s::text[], %(weight)s::real[], %(common)s::real[], %(most)s::int[])
            AS wanted(view, keys, weight, common, most),
        LATERAL (
            SELECT incident_id, size FROM {Entry._meta.db_table} WHERE keys @> wanted.keys::int[] LIMIT wanted.most
        ) AS hit
        WHERE {{only}} GROUP BY view, incident_id
    ) AS ranked WHERE row_number <= %(limit)s
"""


class Lookup(NamedTuple):
    view: View
    terms: list[int]
    cost: float  # how many entries it is expected to add to the work
    weight: float = 0.0  # of its rare term
    common: float = 0.0  # of its common terms, which count once however many look-ups find them
    most: int = MAX_POSTINGS
    last_resort: bool = False


def for_text(scope: Scope, query: TextQuery) -> set[int]:
    share = fusion.ERROR_WORDS_SHARE
    errors = scaled(query.error_lines, 1 - share) | scaled(query.error_words, share)
    lookups = [
        *_with_common_terms(View.ERROR, errors, query.rarity),
        *_with_common_terms(View.WORDS, query.words, query.rarity),
        *_one_by_one(View.CAUSE, scaled(query.cause_words, CAUSE_LOOKUP_WORTH), query.rarity_among_causes),
    ]
    found = _best(scope, [lookup for lookup in lookups if not lookup.last_resort], FOR_TEXT)
    filled = {view for view, count in Counter(view for view, _ in found).items() if count >= FOR_TEXT.candidates}
    found += _best(scope, [lookup for lookup in lookups if lookup.last_resort and lookup.view not in filled], FOR_TEXT)
    return {incident for _, incident in found}


def for_run(scope: Scope, query: RunQuery) -> set[int]:
    squares = {term: weight**2 for term, weight in query.words.items()}
    return {incident for _, incident in _best(scope, _one_by_one(View.WORDS, squares, query.rarity), FOR_RUN)}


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
    # In case no entry holds them all, the two rarest of them get a look of their own. That reads all their postings.
    rarest = sorted(common, key=lambda lookup: lookup.cost)[:2]
    few = FOR_TEXT.candidates
    some = [Lookup(view, lookup.terms, few, common=lookup.weight, most=few, last_resort=True) for lookup in rarest]
    return [*rare, *both, *some, Lookup(view, together, few, common=weight, most=few)]


def _best(scope: Scope, lookups: Sequence[Lookup], effort: Effort) -> list[tuple[View, int]]:
    """Makes the look-ups that are worth the most for their cost, until the budget is spent."""
    if not lookups:
        return []
    ranked = sorted(lookups, key=lambda lookup: lookup.cost / (lookup.weight + lookup.common))[:MAX_LOOKUPS]
    spent = np.cumsum([min(lookup.cost, lookup.most) for lookup in ranked])
    chosen, readers = ranked[: np.searchsorted(spent, effort.postings) + 1], audiences(scope.team)
    values: dict[str, Any] = {
        column: [getattr(lookup, column) for lookup in chosen] * len(readers)
        for column in ("view", "weight", "common", "most")
    }
    keys = (vectors.keys(np.array(lookup.terms), audience) for audience in readers for lookup in chosen)
    values |= {"keys": [str(set(together)) for together in keys], "limit": effort.candidates + scope.extra}
    return scope.rows(QUERY, values, PLANNER)
