"""The candidates of both kinds together."""

from collections.abc import Collection

from django.db.models import QuerySet

from apps.core import prepared, side_queries
from apps.incidents.visibility import audiences
from apps.retrieval.candidates import term_lookup, vector_scan
from apps.retrieval.models import Entry
from apps.retrieval.query.parsing import Query, TextQuery
from apps.retrieval.query.scope import Scope

# So few incidents are scored sooner than they are narrowed down.
FEW = 250


def find(scope: Scope, query: Query) -> set[int]:
    """The look-ups run while the scan waits for the embedding."""
    if scope.only is None and query.rarity.population <= FEW:
        return set(_indexed(audiences(scope.team)))
    if isinstance(query, TextQuery):
        looked_up = side_queries.start(lambda: term_lookup.for_text(scope, query))
        return by_meaning(scope, query) | looked_up.result()
    return term_lookup.for_run(scope, query) | by_meaning(scope, query)


def by_meaning(scope: Scope, query: Query) -> set[int]:
    return vector_scan.for_text(scope, query) if isinstance(query, TextQuery) else vector_scan.for_run(scope, query)


@prepared.query
def _indexed(readers: Collection[int]) -> QuerySet[Entry, int]:
    return Entry.objects.filter(audience__in=readers, is_cause=False).values_list("incident", flat=True)
