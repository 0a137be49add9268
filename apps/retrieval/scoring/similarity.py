"""What each view says of each candidate, computed exactly."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from apps.core import prepared, replicas
from apps.incidents.visibility import audiences
from apps.retrieval.index import vectors
from apps.retrieval.models import Embedding, Entry
from apps.retrieval.query.parsing import RunQuery, TextQuery, Weights, damped
from apps.retrieval.query.scope import Scope
from apps.retrieval.scoring import fusion
from apps.retrieval.scoring.fusion import Signals, View

# The query's vectors are read once, and not again for each row.
QUERY = f"""
    WITH asked AS MATERIALIZED (SELECT {{asked}})
    SELECT {{columns}} FROM asked, {Entry._meta.db_table} AS entry
    LEFT JOIN {Embedding._meta.db_table} AS vectors ON vectors.entry_id = entry.id AND vectors.space_id = $1
    WHERE incident_id = ANY($2::bigint[]) AND audience = ANY($3::bigint[]) AND {{only}}
"""


@dataclass
class Match:
    signals: Signals = field(default_factory=dict)
    diagnosis: int | None = None  # the one that gave the cause signal


def of_text(scope: Scope, query: TextQuery, incidents: Collection[int]) -> dict[int, Match]:
    queries = {
        "text": vectors.dense(query.vector),
        "words": _sparse(query.words | query.cause_words),  # an entry holds terms of one of the two
        "lines": _sparse(query.error_lines),
        "error_words": _sparse(query.error_words),
        "cause": vectors.dense(query.cause_vector),
        "concepts": _sparse(query.concepts),
    }
    products = [
        *(("main", "text"), ("task", "text"), ("words", "words"), ("errors", "lines"), ("errors", "error_words")),
        *(("main", "cause"), ("concepts", "concepts")),
    ]
    rows = _rows(scope, incidents, ["incident_id", "diagnosis_id", "size"], products, queries)
    matches: dict[int, Match] = defaultdict(Match)
    for row, by_chance in zip(rows, query.shares_by_chance([row[2] for row in rows]).tolist(), strict=True):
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


def of_run(scope: Scope, query: RunQuery, incidents: Collection[int]) -> dict[int, Match]:
    symptom, task = query.embedded.result()
    queries = {
        "symptom": vectors.dense(symptom),
        "task": vectors.dense(task),
        "behaviour": vectors.behaviour_vector(query.views.behaviour).to_text(),
        "lines": _sparse(query.error_lines),
    }
    products = [("main", "symptom"), ("task", "task"), ("behaviour", "behaviour"), ("errors", "lines")]
    rows = _rows(scope, incidents, ["incident_id", "terms", "counts"], products, queries, only="NOT is_cause")
    cosines = _word_cosines(query, [row[1] for row in rows], [row[2] for row in rows])
    return {
        incident: Match(
            {View.SYMPTOM: main, View.TASK: goal, View.BEHAVIOUR: behaviour, View.ERROR: error, View.WORDS: words}
        )
        for (incident, _, _, main, goal, behaviour, error), words in zip(rows, cosines, strict=True)
    }


def _word_cosines(query: RunQuery, terms: Sequence[bytes], counts: Sequence[bytes]) -> list[float]:
    """Weighted by rarity on both sides, which SQL cannot do. Otherwise a shared system prompt outweighs the run."""
    distinct, which = np.unique(vectors.unpack(b"".join(terms)), return_inverse=True)
    asked = np.array([query.words.get(term, 0) for term in distinct.tolist()])[which]
    weights = query.rarity.idf(distinct)[which] * damped(np.frombuffer(b"".join(counts), np.uint8))
    run_of = np.repeat(np.arange(len(counts)), np.array([len(run) for run in counts], int))
    products, squares = (np.bincount(run_of, weights * other, len(counts)) for other in (asked, weights))
    return list((products / np.sqrt(squares).clip(min=1e-9)).tolist())


def _rows(
    scope: Scope,
    incidents: Collection[int],
    columns: list[str],
    products: list[tuple[str, str]],
    queries: dict[str, str],
    only: str = "true",
) -> list[tuple[Any, ...]]:
    """Each entry's columns, then the product of each column and query. It is zero where there is no such vector."""
    selected = [*columns, *(f"coalesce(-({column} <#> asked_{vector}), 0)" for column, vector in products)]
    asked = (
        f"${number}::text::{'halfvec' if vector.startswith('[') else 'sparsevec'} AS asked_{name}"
        for number, (name, vector) in enumerate(queries.items(), 4)
    )
    sql = QUERY.format(asked=", ".join(asked), columns=", ".join(selected), only=only)
    bounds = (scope.space.pk, list(incidents), audiences(scope.team))
    return prepared.execute(sql, *bounds, *queries.values(), using=replicas.alias())


def _sparse(weights: Weights) -> str:
    return str(vectors.sparse(weights).to_text())
