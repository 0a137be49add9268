"""Candidates by words and errors, from the inverted index."""

from itertools import compress

import numpy as np

from apps.incidents.visibility import audiences
from apps.retrieval.candidates import term_combinations
from apps.retrieval.candidates.term_combinations import CANDIDATES, PLANNER, Wanted
from apps.retrieval.index import vectors
from apps.retrieval.index.rarity import Rarity
from apps.retrieval.index.vectors import scaled
from apps.retrieval.models import Entry
from apps.retrieval.query.parsing import RunQuery, TextQuery, Weights
from apps.retrieval.query.scope import Scope
from apps.retrieval.scoring import fusion
from apps.retrieval.scoring.fusion import View

# Enough for a recall of 0.95 at 100,000 incidents.
RUN_CANDIDATES, RUN_POSTINGS = 200, 6000
CAUSE_POSTINGS = 1000
MAX_LOOKUPS = 150
MAX_POSTINGS = 750  # of one term

# Of runs that hold the same, the shortest scores best.
QUERY = f"""
    SELECT incident_id FROM unnest(%(keys)s::int[], %(weights)s::real[]) AS wanted(key, weight), LATERAL (
        SELECT incident_id, size FROM {Entry._meta.db_table} WHERE keys @> ARRAY[wanted.key] LIMIT {MAX_POSTINGS}
    ) AS hit
    WHERE {{only}} GROUP BY incident_id ORDER BY sum(weight) DESC, min(size) LIMIT %(limit)s
"""


def for_text(scope: Scope, query: TextQuery) -> set[int]:
    share, (floor, _) = fusion.ERROR_WORDS_SHARE, fusion.TEXT_FLOOR_AND_WORTH[View.WORDS]
    errors = scaled(query.error_lines, 1 - share) | scaled(query.error_words, share)
    # The scan weighs a cause's words too, and misses only a cause that shares a rare word and no meaning.
    expected = query.rarity_among_causes.expected_entries(np.array([*query.cause_words], np.int32))
    rare = dict(compress(query.cause_words.items(), expected <= MAX_POSTINGS))
    return {
        *term_combinations.best(scope, Wanted("errors", errors, query.rarity)),
        *term_combinations.best(scope, Wanted("words", query.words, query.rarity, floor, query.shares_by_chance)),
        *_by_rarest(scope, rare, query.rarity_among_causes, CANDIDATES, CAUSE_POSTINGS),
    }


def for_run(scope: Scope, query: RunQuery) -> set[int]:
    squares = {term: weight**2 for term, weight in query.words.items()}
    return _by_rarest(scope, squares, query.rarity, RUN_CANDIDATES, RUN_POSTINGS)


def _by_rarest(scope: Scope, wanted: Weights, rarity: Rarity, candidates: int, postings: int) -> set[int]:
    """Looks up the terms that are worth the most for their cost, one by one, until so many postings are read."""
    if not wanted:
        return set()
    terms, weights = np.array([*wanted], np.int32), np.array([*wanted.values()])
    costs, readers = rarity.expected_entries(terms), audiences(scope.team)
    ranked = np.argsort(costs / weights, kind="stable")[:MAX_LOOKUPS]
    chosen = ranked[: np.searchsorted(np.cumsum(costs[ranked].clip(max=MAX_POSTINGS)), postings) + 1]
    keys = [key for audience in readers for key in vectors.keys(terms[chosen], audience)]
    values = {"keys": keys, "weights": weights[chosen].tolist() * len(readers), "limit": candidates + scope.extra}
    return {incident for (incident,) in scope.rows(QUERY, values, PLANNER)}
