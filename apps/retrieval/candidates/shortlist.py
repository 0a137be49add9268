"""The candidates of both kinds together."""

from apps.core import side_queries
from apps.retrieval.candidates import term_lookup, vector_scan
from apps.retrieval.query.parsing import Query, TextQuery
from apps.retrieval.query.scope import Scope


def find(scope: Scope, query: Query) -> set[int]:
    """The look-ups run while the scan waits for the embedding."""
    if isinstance(query, TextQuery):
        looked_up = side_queries.start(lambda: term_lookup.for_text(scope, query))
        return by_meaning(scope, query) | looked_up.result()
    return term_lookup.for_run(scope, query) | by_meaning(scope, query)


def by_meaning(scope: Scope, query: Query) -> set[int]:
    return vector_scan.for_text(scope, query) if isinstance(query, TextQuery) else vector_scan.for_run(scope, query)
