"""How rare each term is among the entries that one team may see.

It is estimated from a fixed sample. Exact counts would make every ingest write to the same hot rows, and counts over
the whole hub would let a team learn other teams' words from its scores.
"""

from dataclasses import dataclass

import numpy as np
from django.db.models import Sum
from numpy.typing import NDArray

from apps.core import prepared, replicas
from apps.core.caching import latest_only
from apps.incidents.visibility import audiences
from apps.retrieval.features.embedding import Vectors
from apps.retrieval.index import vectors
from apps.retrieval.index.vectors import Terms
from apps.retrieval.models import Embedding, Entry, Space
from apps.teams.models import Team

# For runs and for causes, of the team's own and of the shared ones. A term in 1% of the entries shows up 3 times.
SAMPLE_SIZE = 300

# What a term that the sample lacks is taken to count there, when the work of looking it up is estimated.
UNSEEN_COUNT = 0.2

# With only this many diagnoses, their mean says little about what is typical, and counts half.
TYPICAL_AFTER = 20

SAMPLES = f"""
    SELECT reader.audience, kind.is_cause, array_agg(sample.id), sum(sample.size), max(sample.lot)
    FROM unnest($1::bigint[]) AS reader(audience), unnest(ARRAY[false, true]) AS kind(is_cause), LATERAL (
        SELECT id, size, lot FROM {Entry._meta.db_table}
        WHERE audience = reader.audience AND is_cause = kind.is_cause ORDER BY lot LIMIT {SAMPLE_SIZE}
    ) AS sample
    GROUP BY reader.audience, kind.is_cause
"""


@dataclass(frozen=True)
class Sample:
    terms: Terms  # sorted
    counts: NDArray[np.intp]
    size: int
    words: int  # of all its entries together
    population: float

    def count(self, terms: Terms) -> NDArray[np.intp]:
        if not len(self.terms):
            return np.zeros(len(terms), np.intp)
        places = np.searchsorted(self.terms, terms).clip(max=len(self.terms) - 1)
        return np.where(self.terms[places] == terms, self.counts[places], 0)


@dataclass(frozen=True)
class Rarity:
    samples: list[Sample]

    @property
    def size(self) -> int:
        return sum(sample.size for sample in self.samples)

    @property
    def population(self) -> float:
        return sum(sample.population for sample in self.samples)

    def idf(self, terms: Terms) -> NDArray[np.float64]:
        """BM25's inverse document frequency."""
        holding = self._holding(terms)
        return np.asarray(np.log1p((self.size - holding + 0.5) / (holding + 0.5)))

    def chances(self, terms: Terms, sizes: NDArray[np.float64]) -> NDArray[np.float64]:
        """For each size and term, how likely an entry of that many words is to hold the term by chance."""
        share = (self._holding(terms) - 1).clip(min=0) / (self.size + 1)  # less the entry that is being judged
        mean_size = max(1, sum(sample.words for sample in self.samples) / max(1, self.size))
        return np.asarray(1 - (1 - share) ** (sizes[:, None] / mean_size).clip(min=1))

    def expected_entries(self, terms: Terms) -> NDArray[np.float64]:
        estimates = ((s.count(terms) + UNSEEN_COUNT) * s.population / s.size for s in self.samples)
        return np.asarray(sum(estimates, np.zeros(len(terms))))

    def _holding(self, terms: Terms) -> NDArray[np.float64]:
        return np.asarray(sum((sample.count(terms) for sample in self.samples), np.zeros(len(terms))))


@dataclass(frozen=True)
class Rarities:
    runs: Rarity
    causes: Rarity
    # Rarity's counterpart for vectors. Taken from a query, it keeps what most diagnoses say from counting as a match.
    typical_cause: Vectors


def seen_by(team: Team, space: Space) -> Rarities:
    runs, causes = Rarity([]), Rarity([])
    total: Vectors | float = 0.0
    samples = prepared.execute(SAMPLES, audiences(team), using=replicas.alias())
    for audience, is_cause, ids, words, highest_lot in samples:
        population = len(ids) if len(ids) < SAMPLE_SIZE else len(ids) / highest_lot
        counted = _count_terms((audience, is_cause), frozenset(ids))
        (causes if is_cause else runs).samples.append(Sample(*counted, len(ids), words, population))
        if is_cause:
            total = total + _sum_vectors((audience, space.pk), frozenset(ids))
    return Rarities(runs, causes, np.asarray(total / (causes.size + TYPICAL_AFTER), np.float32))


@latest_only(keys=64)
def _sum_vectors(audience_and_space: tuple[int, int], entries: frozenset[int]) -> Vectors | float:
    _, space = audience_and_space
    total = Embedding.objects.filter(entry__in=entries, space=space).aggregate(total=Sum("main"))["total"]
    return 0.0 if total is None else np.array(total, np.float32)


@latest_only(keys=64)  # about a megabyte each
def _count_terms(audience_and_kind: tuple[int, bool], entries: frozenset[int]) -> tuple[Terms, NDArray[np.intp]]:
    packed = b"".join(Entry.objects.filter(pk__in=entries).values_list("terms", flat=True))
    return np.unique(vectors.unpack(packed), return_counts=True)
