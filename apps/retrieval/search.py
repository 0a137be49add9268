"""A search, stage by stage. Each stage has a folder."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

from django.db.models import QuerySet

from apps.core.errors import Invalid
from apps.incidents.models import Incident
from apps.incidents.shapes import Trajectory
from apps.retrieval.candidates import phrases, shortlist
from apps.retrieval.index import spaces
from apps.retrieval.query.filters import Filters
from apps.retrieval.query.parsing import Query, parse
from apps.retrieval.query.scope import USUAL_K, Scope
from apps.retrieval.query.syntax import Typed
from apps.retrieval.results import collapsing, facets
from apps.retrieval.results.presenting import Result, in_shown_order, present
from apps.retrieval.scoring.fusion import DEFAULT_MIN_SCORE
from apps.retrieval.scoring.ranking import Scored, rank
from apps.teams.models import Team

Asked: TypeAlias = str | Trajectory | Incident

# A search that is paged or counted takes candidates for this many results. If as many match, others may too.
DEPTH = 200


@dataclass(frozen=True)
class Search:
    """A query that has been read and embedded, so that results and lessons can both use it."""

    asked: Asked
    scope: Scope
    query: Query
    holders: phrases.Holders | None = None  # of its phrases, if it has any

    def among(self, incidents: QuerySet[Incident]) -> "Search":
        """Only these, in place of the filters, and however low they score."""
        return replace(self, scope=replace(self.scope, only=incidents, k=USUAL_K, min_score=0), holders=None)

    @cached_property
    def nearest(self) -> list[Scored]:
        """The candidates for `k` results, however low they score."""
        return self._scored(self.scope)

    def results(self, collapse: bool = False) -> list[Result]:
        ranking, problems = self._ranking(self.scope, collapse)
        return self.shown(collapsing.first_of_each(ranking, problems), problems)

    def matches(self, collapse: bool = False) -> "Matches":
        """Slower than `results`, since it looks for all of them."""
        return Matches(self, *self._ranking(replace(self.scope, k=DEPTH), collapse))

    def shown(self, ranking: list[Scored], problems: dict[int, int]) -> list[Result]:
        results = present(self.scope, self.query, ranking, self.holders.snippets if self.holders else {})
        return collapsing.with_what_others_teach(self.scope, results, problems)

    def _ranking(self, scope: Scope, collapse: bool) -> tuple[list[Scored], dict[int, int]]:
        if self.holders:  # to hold the phrases is match enough
            ranking = rank(replace(scope, min_score=0), self.query, self.holders.snippets)
            return ranking, collapsing.problems_of(ranking) if collapse else {}
        candidates = self.nearest if scope is self.scope else self._scored(scope)
        ranking = [scored for scored in candidates if scored.rounded >= scope.min_score]
        return collapsing.with_crowded_out(scope, self.query, ranking) if collapse else (ranking, {})

    def _scored(self, scope: Scope) -> list[Scored]:
        return rank(replace(scope, min_score=0), self.query, shortlist.find(scope, self.query))


@dataclass(frozen=True)
class Matches:
    search: Search
    ranking: list[Scored]
    problems: dict[int, int]  # by incident, where they are collapsed

    @cached_property
    def best(self) -> list[Scored]:
        """One for each result."""
        return in_shown_order(collapsing.first_of_each(self.ranking, self.problems), self.search.scope.team)

    @property
    def is_partial(self) -> bool:
        """Whether its counts are only the least."""
        return self.search.holders.is_partial if self.search.holders else len(self.ranking) >= DEPTH

    def results(self, offset: int) -> list[Result]:
        sizes = Counter(collapsing.group_of(scored.incident, self.problems) for scored in self.ranking)
        shown = self.search.shown(self.best[offset : offset + self.search.scope.k], self.problems)
        return [replace(each, matches=sizes[collapsing.group_of(each.incident.pk, self.problems)]) for each in shown]

    def facets(self, filters: Filters) -> list[facets.Facet]:
        incidents = [scored.incident for scored in self.ranking]
        return facets.count(incidents, self.problems, self.search.scope.team, filters)


def begin(
    team: Team,
    asked: Asked | Typed,
    k: int = 10,
    min_score: float = DEFAULT_MIN_SCORE,
    filters: Filters | None = None,
) -> Search:
    """The fields of a typed query must be among the filters."""
    itself = asked.pk if isinstance(asked, Incident) else None
    scope = Scope(team, spaces.serving(), filters.incidents(team) if filters else None, k, min_score, itself)
    if not isinstance(asked, Typed):
        return Search(asked, scope, parse(scope, asked))
    if not asked.text:
        raise Invalid("The query has only filters. Add a word or a phrase to search for.")
    query = parse(scope, asked.text)
    return Search(asked.text, scope, query, phrases.find(scope, asked.phrases, DEPTH) if asked.phrases else None)


def search(
    team: Team,
    asked: Asked,
    k: int = 10,
    min_score: float = DEFAULT_MIN_SCORE,
    filters: Filters | None = None,
    collapse: bool = False,
) -> list[Result]:
    return begin(team, asked, k, min_score, filters).results(collapse)
