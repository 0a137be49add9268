"""The runs that hold the most of a text's terms, by branch and bound over the inverted index.

Postgres intersects postings far faster than it reads their rows. So where too many entries hold some terms, the search
asks for those with one term more. It drops each combination that cannot beat what it has found.
"""

import heapq
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from apps.incidents.visibility import audiences
from apps.retrieval.index import vectors
from apps.retrieval.index.rarity import Rarity
from apps.retrieval.models import Entry
from apps.retrieval.query.parsing import Weights
from apps.retrieval.query.scope import USUAL_K, Scope

CANDIDATES = 20

# Combinations are made of the rarest terms. A common one narrows little and is slow, so it serves only among the first.
RAREST, FIRST, COMMON_SHARE = 150, 3, 0.15
# A combination that more entries than this are expected to hold is looked up only after those that add a term to it.
CROWD = 2000

# A look-up reads so many rows, and weighs the shortest. It reads more for a filter, which leaves fewer.
READ, READ_WITH_A_FILTER, WEIGHED = 60, 750, 20

# Costs, where weighing a row is 1. Every search may spend the first, and the second on a possible perfect match.
LEAST_BUDGET, BUDGET = 200, 1000
LOOKUP_COST, POSTING_COST, READ_COST, COST_OF_A_ROUND = 3, 1 / 1500, 1 / 4, 80

# The planner does not know that reading an entry's keys costs more than its whole index look-up.
PLANNER = "enable_seqscan = off"

# Each look-up gives a row, even if the filter leaves none of its hits, since it may have more.
QUERY = f"""
    WITH asked AS MATERIALIZED (SELECT %(weights)s::sparsevec AS weights)
    SELECT number, read = %(read)s OR allowed > {WEIGHED} AS has_more, incident_id, size, -(held <#> weights)
    FROM asked, unnest(%(own)s::text[], %(shared)s::text[]) WITH ORDINALITY AS wanted(own, shared, number), LATERAL (
        WITH hits AS (
            SELECT incident_id, size, {{column}} AS held FROM {Entry._meta.db_table}
            WHERE keys @> wanted.own::int[] OR keys @> wanted.shared::int[] LIMIT %(read)s
        )
        SELECT * FROM (SELECT count(*) AS read FROM hits) AS counted LEFT JOIN (
            SELECT count(*) OVER () AS allowed, * FROM hits WHERE {{only}} ORDER BY size LIMIT {WEIGHED}
        ) AS shortest ON true
    ) AS looked_up
"""


class Wanted(NamedTuple):
    """An entry is worth the weights of the terms that it holds, less a discount for its size."""

    column: str
    weights: Weights  # they sum to 1
    rarity: Rarity
    floor: float = 0.0  # what is worth no more counts for nothing
    discount: Callable[[NDArray[np.float64]], NDArray[np.float64]] = np.zeros_like


class Branch(NamedTuple):
    """The entries that hold these terms and no rarer one. A heap gives the most promising first."""

    negated_bound: float
    places: tuple[int, ...]
    is_leaf: bool = False


def best(scope: Scope, wanted: Wanted) -> set[int]:
    search = _Search(scope, wanted)
    while branches := search.next_round():
        search.look_up(branches)
    return set(heapq.nlargest(CANDIDATES + scope.extra, search.worth, key=search.worth.__getitem__))


class _Search:
    def __init__(self, scope: Scope, wanted: Wanted) -> None:
        terms, weights = np.array([*wanted.weights], np.int32), np.array([*wanted.weights.values()], float)
        expected = wanted.rarity.expected_entries(terms)
        order = np.lexsort((-weights, expected))
        self.scope, self.wanted, self.population = scope, wanted, max(1, wanted.rarity.population)
        self.terms, self.weights, self.expected = terms[order], weights[order], expected[order]
        self.least_discount = float(wanted.discount(np.zeros(1))[0])
        self.weight_from = np.cumsum(self.weights[::-1])[::-1].tolist()
        is_rare = self.expected[:RAREST] < max(CROWD, COMMON_SHARE * self.population)
        self.usable = min(len(terms), max(FIRST, int(is_rare.sum())))
        self.read = READ if scope.only is None else READ_WITH_A_FILTER
        self.asked = {"read": self.read, "weights": vectors.sparse(wanted.weights).to_text()}
        self.worth: dict[int, float] = {}
        self.to_beat, self.spent = wanted.floor, 0.0
        self.frontier: list[Branch] = []
        self._divide(())

    def next_round(self) -> list[Branch]:
        """A few at a time, since what they find may spare the others."""
        chosen: list[Branch] = []
        before = self.spent
        while self.frontier and self._is_worth_it(self.frontier[0]):
            branch = heapq.heappop(self.frontier)
            expected = self.expected[[*branch.places]]
            holders = self.population * np.prod(expected / self.population)
            if holders > CROWD and not branch.is_leaf:
                self._divide(branch.places)
                self._add(self.weights[[*branch.places]].sum(), branch.places, is_leaf=True)
                self.spent += 1
                continue
            cost = LOOKUP_COST + POSTING_COST * expected.sum() + READ_COST * min(holders, self.read)
            if chosen and self.spent + cost > before + COST_OF_A_ROUND:
                heapq.heappush(self.frontier, branch)
                break
            chosen.append(branch)
            self.spent += cost
        return chosen

    def look_up(self, branches: list[Branch]) -> None:
        own, shared = (
            [str(set(vectors.keys(self.terms[[*branch.places]], audience))) for branch in branches]
            for audience in audiences(self.scope.team)
        )
        values = self.asked | {"own": own, "shared": shared}
        rows = self.scope.rows(QUERY.replace("{column}", self.wanted.column), values, PLANNER)
        hits = [(incident, size, weight) for _, _, incident, size, weight in rows if incident]
        self.spent += len(hits)
        discounts = self.wanted.discount(np.array([size for _, size, _ in hits], float)).tolist()
        self.worth |= {incident: weight - less for (incident, _, weight), less in zip(hits, discounts, strict=True)}
        if len(self.worth) > (results := USUAL_K + self.scope.extra):
            self.to_beat = max(self.to_beat, heapq.nlargest(results, self.worth.values())[-1])
        for branch in {branches[number - 1] for number, has_more, *_ in rows if has_more}:
            if not branch.is_leaf:
                self._divide(branch.places)

    def _divide(self, places: tuple[int, ...]) -> None:
        held = self.weights[[*places]].sum()
        for place in range(places[-1] + 1 if places else 0, self.usable):
            self._add(held + self.weight_from[place], (*places, place))

    def _add(self, weight: float, places: tuple[int, ...], is_leaf: bool = False) -> None:
        if (bound := weight - self.least_discount) > self.to_beat:
            heapq.heappush(self.frontier, Branch(-bound, places, is_leaf))

    def _is_worth_it(self, branch: Branch) -> bool:
        bound, floor = -branch.negated_bound, self.wanted.floor
        promise = (bound - floor) / (1 - floor)
        is_better = bound > self.to_beat + 1e-6  # Postgres sums in single precision
        return is_better and self.spent < LEAST_BUDGET + BUDGET * promise**2
