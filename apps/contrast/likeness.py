"""Finds runs of like tasks, by what the user said and by the records that were looked up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from apps.detection.features import term, words
from apps.detection.learning import Array
from apps.detection.outline import Outline
from apps.detection.signs import IDENTIFIER
from apps.redaction.placeholders import PLACEHOLDER

MAX_TERMS = 400  # of each kind, in one run
OPENING_TURNS = 3  # later ones follow the agent, so a run that goes astray reads like another task


class Task(NamedTuple):
    wording: list[int]
    records: list[int]
    phrasing: list[int]  # the request, without the numbers and ids that make it this one


def task_of(run: Outline) -> Task:
    opening = [run.task, *(turn.text for turn in run.requests[:OPENING_TURNS])]
    said = words(" ".join([*opening, *(turn.text for turn in run.requests[OPENING_TURNS:])]))
    wording = [*said, *(f"opens {word}" for word in words(" ".join(opening)))]
    records = [f"said {word}" for word in said if IDENTIFIER.fullmatch(word)]
    for call in (*run.calls, *run.user_calls):
        if call.succeeded and not call.is_workbench:
            sent = words(" ".join(value for _, value in call.arguments if " " not in value))
            records += [word for word in sent if IDENTIFIER.fullmatch(word)]
            records.append(PLACEHOLDER.sub("", f"{call.tool} {call.fields}"))
    phrasing = [word for word in words(" ".join(opening)) if word.isalpha()]
    return Task(*(list(dict.fromkeys(map(term, texts)))[:MAX_TERMS] for texts in (wording, records, phrasing)))


@dataclass(frozen=True, eq=False)
class TermIndex:
    """Cosines between sets of terms, each weighted by its inverse document frequency."""

    terms: Array  # sorted
    weights: Array
    rows: csr_array  # of unit length, one for each run

    @classmethod
    def of(cls, runs: Sequence[Sequence[int]]) -> "TermIndex":
        flat = np.fromiter((each for run in runs for each in run), np.uint32)
        return cls.from_arrays(flat, np.cumsum([0, *map(len, runs)]))

    @classmethod
    def from_arrays(cls, flat: Array, ends: Array) -> "TermIndex":
        terms, columns, counts = np.unique(flat, return_inverse=True, return_counts=True)
        weights = _rarity(counts, len(ends) - 1)
        rows = csr_array((weights[columns], columns, ends), shape=(len(ends) - 1, len(terms)))
        rows.data = rows.data / np.repeat(np.sqrt(rows.power(2).sum(axis=1)), np.diff(ends))
        return cls(terms, weights, rows)

    def to_arrays(self) -> dict[str, Array]:
        return {"terms": self.terms[self.rows.indices], "ends": self.rows.indptr}

    def cosines(self, terms: Sequence[int]) -> Array:
        _, known, _ = np.intersect1d(self.terms, np.array(terms, np.uint32), assume_unique=True, return_indices=True)
        query = np.zeros(len(self.terms), np.float32)
        query[known] = self.weights[known]
        unseen = (len(terms) - len(known)) * _rarity(np.ones(1), self.rows.shape[0])[0] ** 2
        return np.asarray(self.rows @ query / (np.sqrt(query @ query + unseen) or 1))

    def overlaps(self, terms: Sequence[int]) -> Array:
        """Cosines with no weights, for traffic in which every request has the same words."""
        held = self.rows.astype(bool)
        shared = held @ np.isin(self.terms, np.array(terms, np.uint32)).astype(np.float32)
        return np.asarray(shared / np.sqrt(np.maximum(1, np.diff(held.indptr) * len(terms))))


def _rarity(counts: Array, runs: int) -> Array:
    return np.log((runs + 2) / (counts + 0.5)).astype(np.float32)
