"""Candidates in the order of their scores."""

from collections.abc import Collection
from typing import NamedTuple

from apps.retrieval.query.parsing import Query, TextQuery
from apps.retrieval.query.scope import Scope
from apps.retrieval.scoring import fusion, similarity
from apps.retrieval.scoring.fusion import View
from apps.retrieval.scoring.similarity import Match

# Scores that agree to this many places are equal, and what has been confirmed or verified goes first among them.
SCORE_PLACES = 2


class Scored(NamedTuple):
    incident: int
    score: float
    support: float
    matched_on: list[View]
    match: Match

    @property
    def rounded(self) -> float:
        return round(self.score, SCORE_PLACES)


def rank(scope: Scope, query: Query, incidents: Collection[int]) -> list[Scored]:
    """Those that reach the scope's minimum, the best first. Given every incident, this is the exact ranking."""
    if isinstance(query, TextQuery):
        matches, fuse = similarity.of_text(scope, query, incidents), fusion.of_text
    else:
        matches, fuse = similarity.of_run(scope, query, incidents), fusion.of_run
    scored = [
        Scored(incident, *fuse(match.signals), match)
        for incident, match in matches.items()
        if incident != scope.without
    ]
    return sorted(
        (s for s in scored if s.rounded >= scope.min_score), key=lambda s: (-s.score, -s.support, -s.incident)
    )
