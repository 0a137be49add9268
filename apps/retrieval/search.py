"""Dense and lexical search, fused."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass

from django.db.models import QuerySet
from pgvector import HalfVector
from pgvector.django import MaxInnerProduct

from apps.fixes.overview import Overview, overviews
from apps.incidents import storage
from apps.incidents.models import Incident
from apps.incidents.shapes import Trajectory
from apps.retrieval import passages
from apps.retrieval.embedding import embed
from apps.retrieval.models import Entry
from apps.teams.models import Team

CANDIDATES = 300
DENSE_WEIGHT = 0.7
DEFAULT_MIN_SCORE = 0.2


@dataclass(frozen=True)
class Result(Overview):
    score: float
    matched_on: list[str]


def search(
    team: Team, query: str | Trajectory | Incident, k: int = 10, min_score: float = DEFAULT_MIN_SCORE
) -> list[Result]:
    entries = Entry.objects.visible_to(team)
    if isinstance(query, Incident):
        entries, query = entries.exclude(incident=query), storage.read_trajectory(query)
    if isinstance(query, str):
        dense, terms = _dense(entries, query[: passages.PASSAGE_LENGTH]), passages.terms(query)
    else:
        dense, terms = _dense(entries, "\n".join(passages.of_run(query).values())), passages.run_terms(query)
    lexical = _lexical(entries, terms)
    scores = {
        pk: DENSE_WEIGHT * dense.get(pk, (0, ""))[0] + (1 - DENSE_WEIGHT) * lexical.get(pk, 0)
        for pk in dense.keys() | lexical.keys()
    }
    top = [pk for pk in sorted(scores, key=lambda pk: (-scores[pk], -pk))[:k] if scores[pk] >= min_score]
    found = Incident.objects.visible_to(team).in_bulk(top)
    return [
        Result(
            **vars(seen),
            score=scores[pk],
            matched_on=([dense[pk][1]] if pk in dense else []) + (["words"] if pk in lexical else []),
        )
        for seen in overviews([found[pk] for pk in top if pk in found], team)
        for pk in [seen.incident.pk]
    ]


def _dense(entries: QuerySet[Entry], text: str) -> dict[int, tuple[float, str]]:
    distance = MaxInnerProduct("embedding", HalfVector(embed([text])[0]))
    nearest = entries.exclude(embedding=None).annotate(distance=distance).order_by("distance")[:CANDIDATES]
    return {pk: (max(0, -far), view) for pk, view, far in reversed(nearest.values_list("incident", "view", "distance"))}


def _lexical(entries: QuerySet[Entry], terms: list[int]) -> dict[int, float]:
    """The share of the query's words that an incident holds, each weighted by its rarity."""
    wanted, held = set(terms), defaultdict[int, set[int]](set)
    for pk, entry_terms in entries.filter(terms__overlap=terms).values_list("incident", "terms"):
        held[pk] |= wanted.intersection(entry_terms)
    frequency = Counter(term for found in held.values() for term in found)
    weight = {term: math.log(1 + (len(held) + 1) / (frequency[term] + 0.5)) for term in wanted}
    return {pk: sum(weight[term] for term in found) / sum(weight.values()) for pk, found in held.items()}
