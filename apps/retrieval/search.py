"""A search, stage by stage. Each stage has a folder."""

from apps.incidents.models import Incident
from apps.incidents.shapes import Trajectory
from apps.retrieval.candidates import shortlist
from apps.retrieval.index import spaces
from apps.retrieval.query.filters import Filters
from apps.retrieval.query.parsing import parse
from apps.retrieval.query.scope import Scope
from apps.retrieval.results import collapsing
from apps.retrieval.results.presenting import Result, present
from apps.retrieval.scoring.fusion import DEFAULT_MIN_SCORE
from apps.retrieval.scoring.ranking import rank
from apps.teams.models import Team


def search(
    team: Team,
    asked: str | Trajectory | Incident,
    k: int = 10,
    min_score: float = DEFAULT_MIN_SCORE,
    filters: Filters | None = None,
    collapse: bool = False,
) -> list[Result]:
    itself = asked.pk if isinstance(asked, Incident) else None
    scope = Scope(team, spaces.serving(), filters.incidents(team) if filters else None, k, min_score, itself)
    query = parse(scope, asked)
    candidates = shortlist.find(scope, query)
    ranking = rank(scope, query, candidates)
    if collapse:
        ranking = collapsing.collapse(scope, query, ranking)
    return present(scope, query, ranking)
