"""The exact best results for texts among very many incidents, from one pass over the whole index."""

import numpy as np
from django.db import connection, transaction
from scipy import sparse

from apps.incidents.visibility import audiences
from apps.retrieval.index import spaces, vectors
from apps.retrieval.models import Embedding, Entry
from apps.retrieval.query.parsing import parse
from apps.retrieval.query.scope import Scope
from apps.retrieval.scoring import fusion
from apps.retrieval.scoring.ranking import rank

CHUNK = 20_000
WEIGHTS = ("words", "error_lines", "error_words", "cause_words", "concepts")
ENTRIES = f"""
    SELECT incident_id, size, terms, halfvec_send(main), halfvec_send(coalesce(task, main))
    FROM {Entry._meta.db_table} AS entry JOIN {Embedding._meta.db_table} ON entry_id = entry.id
    WHERE audience = ANY(%s) AND is_cause = %s
"""


def best_for_texts(team, texts, k):
    """A text scores by its best view, so its best `k` are among each view's best `k`. The hub then ranks those."""
    scope = Scope(team, spaces.serving())
    queries, leaders = [parse(scope, text) for text in texts], {}
    for is_cause in (False, True):
        for rows in _chunks(team, is_cause):
            incidents = np.array([row[0] for row in rows])
            for view, signals in enumerate(_signals(queries, rows, is_cause)):
                best = np.argsort(-signals, axis=0)[:k]
                leaders.setdefault((is_cause, view), []).append((np.take_along_axis(signals, best, 0), incidents[best]))
    stacked = [[np.concatenate(part) for part in zip(*chunks, strict=True)] for chunks in leaders.values()]
    found = np.concatenate([np.take_along_axis(ids, np.argsort(-signals, axis=0)[:k], 0) for signals, ids in stacked])
    return [rank(scope, query, set(found[:, n].tolist()))[:k] for n, query in enumerate(queries)]


def _chunks(team, is_cause):
    with transaction.atomic(), connection.connection.cursor("entries", binary=True) as cursor:
        cursor.execute(ENTRIES, [list(audiences(team)), is_cause])
        while rows := cursor.fetchmany(CHUNK):
            yield rows


def _signals(queries, rows, is_cause):
    """For each view, a matrix of entries by queries."""
    _, sizes, packed, *embedded = zip(*rows, strict=True)
    main, task = (np.frombuffer(b"".join(e), ">f2").reshape(len(rows), -1)[:, 2:].astype(np.float32) for e in embedded)
    lengths, terms = np.array([len(each) // 4 for each in packed]), vectors.unpack(b"".join(packed))
    asked = np.unique([term for query in queries for name in WEIGHTS for term in getattr(query, name)])
    places = np.searchsorted(asked, terms).clip(max=len(asked) - 1)
    held = sparse.csr_array((asked[places] == terms, places, [0, *np.cumsum(lengths)]), (len(rows), len(asked)))
    held.eliminate_zeros()
    words, lines, error_words, cause_words, concepts = (
        held @ np.array([[getattr(query, name).get(term, 0.0) for query in queries] for term in asked.tolist()])
        for name in WEIGHTS
    )
    if is_cause:
        sizes = np.array(sizes)[:, None]
        meaning = main @ np.array([query.cause_vector for query in queries]).T
        named = (lengths[:, None] - sizes).clip(min=1)
        return [fusion.cause_signal(meaning, cause_words / sizes**0.5, 1, concepts / named**0.5)]
    distinct, which = np.unique(sizes, return_inverse=True)
    by_chance = np.array([query.shares_by_chance(distinct) for query in queries]).T[which]
    meant = np.array([query.vector for query in queries]).T
    return [main @ meant, task @ meant, fusion.words_signal(words, by_chance), fusion.error_signal(lines, error_words)]
