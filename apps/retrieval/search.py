"""A search, stage by stage. Each stage has a folder."""

from dataclasses import dataclass, replace
from typing import TypeAlias

from django.db.models import QuerySet

from apps.incidents.models import Incident
from apps.incidents.shapes import Trajectory
from apps.retrieval.candidates import shortlist
from apps.retrieval.index import spaces
from apps.retrieval.query.filters import Filters
from apps.retrieval.query.parsing import Query, parse
from apps.retrieval.query.scope import USUAL_K, Scope
from apps.retrieval.results import collapsing
from apps.retrieval.results.presenting import Result, present
from apps.retrieval.scoring.fusion import DEFAULT_MIN_SCORE
from apps.retrieval.scoring.ranking import rank
from apps.teams.models import Team

Asked: TypeAlias = str | Trajectory | Incident


@dataclass(frozen=True)
class Search:
    """A query that has been read and embedded, so that results and lessons can both use it."""

    asked: Asked
    scope: Scope
    query: Query

    def among(self, incidents: QuerySet[Incident]) -> "Search":
        """Only these, in place of the filters, and however low they score."""
        return replace(self, scope=replace(self.scope, only=incidents, k=USUAL_K, min_score=0))

    def results(self, collapse: bool = False) -> list[Result]:
        candidates = shortlist.find(self.scope, self.query)
        ranking = rank(self.scope, self.query, candidates)
        if collapse:
            ranking = collapsing.collapse(self.scope, self.query, ranking)
        return present(self.scope, self.query, ranking)


def begin(
    team: Team, asked: Asked, k: int = 10, min_score: float = DEFAULT_MIN_SCORE, filters: Filters | None = None
) -> Search:
    itself = asked.pk if isinstance(asked, Incident) else None
    scope = Scope(team, spaces.serving(), filters.incidents(team) if filters else None, k, min_score, itself)
    return Search(asked, scope, parse(scope, asked))


def search(
    team: Team,
    asked: Asked,
    k: int = 10,
    min_score: float = DEFAULT_MIN_SCORE,
    filters: Filters | None = None,
    collapse: bool = False,
) -> list[Result]:
    return begin(team, asked, k, min_score, filters).results(collapse)
