"""What each view says of each candidate, computed exactly."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from django.db.models import Expression, FilteredRelation, Q, QuerySet, Value
from django.db.models.functions import Coalesce
from pgvector import HalfVector, SparseVector
from pgvector.django import MaxInnerProduct

from apps.retrieval import fusion, vectors
from apps.retrieval.fusion import Signals, View
from apps.retrieval.models import Entry
from apps.retrieval.probes import RunProbe, TextProbe, damped
from apps.retrieval.scope import Scope


@dataclass
class Match:
    signals: Signals = field(default_factory=dict)
    diagnosis: int | None = None  # the one that gave the cause signal


def of_text(scope: Scope, probe: TextProbe, incidents: Collection[int]) -> dict[int, Match]:
    vector = HalfVector(probe.vector)
    rows = _entries(scope, incidents).values_list(
        "incident",
        "diagnosis",
        "size",
        _product("vectors__main", vector),
        _product("vectors__task", vector),
        _product("words", vectors.sparse(probe.words | probe.cause_words)),  # an entry holds terms of one of the two
        _product("errors", vectors.sparse(probe.error_lines)),
        _product("errors", vectors.sparse(probe.error_words)),
        _product("vectors__main", HalfVector(probe.cause_vector)),
        _product("concepts", vectors.sparse(probe.concepts)),
    )
    matches: dict[int, Match] = defaultdict(Match)
    for row, by_chance in zip(rows, _shares_by_chance(probe, [row[2] for row in rows]), strict=True):
        incident, diagnosis, size, main, task, words, error_line, error_words, meaning, concepts = row
        match = matches[incident]
        if diagnosis is None:
            match.signals |= {
                View.SYMPTOM: main,
                View.TASK: task,
                View.WORDS: fusion.words_signal(words, by_chance),
                View.ERROR: fusion.error_signal(error_line, error_words),
            }
        elif (cause := fusion.cause_signal(meaning, words, size, concepts)) > match.signals.get(View.CAUSE, -1):
            match.signals[View.CAUSE], match.diagnosis = cause, diagnosis
    return matches


def of_run(scope: Scope, probe: RunProbe, incidents: Collection[int]) -> dict[int, Match]:
    symptom, task = probe.embedded.result()
    runs = _entries(scope, incidents).filter(is_cause=False)
    rows = list(
        runs.values_list(
            "incident",
            "terms",
            "counts",
            _product("vectors__main", HalfVector(symptom)),
            _product("vectors__task", HalfVector(task)),
            _product("behaviour", vectors.behaviour_vector(probe.views.behaviour)),
            _product("errors", vectors.sparse(probe.error_lines)),
        )
    )
    cosines = _word_cosines(probe, [row[1] for row in rows], [row[2] for row in rows])
    return {
        incident: Match(
            {View.SYMPTOM: main, View.TASK: goal, View.BEHAVIOUR: behaviour, View.ERROR: error, View.WORDS: words}
        )
        for (incident, _, _, main, goal, behaviour, error), words in zip(rows, cosines, strict=True)
    }


def _word_cosines(probe: RunProbe, terms: Sequence[bytes], counts: Sequence[bytes]) -> list[float]:
    """Weighted by rarity on both sides, which SQL cannot do. Otherwise a shared system prompt outweighs the run."""
    distinct, which = np.unique(vectors.unpack(b"".join(terms)), return_inverse=True)
    query = np.array([probe.words.get(term, 0) for term in distinct.tolist()])[which]
    weights = probe.rarity.idf(distinct)[which] * damped(np.frombuffer(b"".join(counts), np.uint8))
    run_of = np.repeat(np.arange(len(counts)), np.array([len(run) for run in counts], int))
    products, squares = (np.bincount(run_of, weights * other, len(counts)) for other in (query, weights))
    return list((products / np.sqrt(squares).clip(min=1e-9)).tolist())


def _shares_by_chance(probe: TextProbe, sizes: Sequence[int]) -> list[float]:
    """How much of the query's words a run of each size would hold without being about it."""
    chances = probe.rarity.chances(np.array(list(probe.words), np.int32), np.array(sizes, float))
    return list((chances @ np.array(list(probe.words.values()))).tolist())


def _entries(scope: Scope, incidents: Collection[int]) -> QuerySet[Any]:
    entries = Entry.objects.visible_to(scope.team).filter(incident__in=incidents)
    return entries.alias(vectors=FilteredRelation("embeddings", condition=Q(embeddings__space=scope.space)))


def _product(column: str, vector: HalfVector | SparseVector) -> Expression:
    """Zero where the entry has no such vector."""
    return Coalesce(MaxInnerProduct(column, vector) * -1, Value(0.0))
