"""OTLP as JSON: export requests, and the older names that Tempo still writes."""

from collections.abc import Iterator

from apps.core.types import Json
from apps.ingest.formats.format import SpanFormat
from apps.ingest.formats.loose import first, label, listed
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.spans.span import Span, span_of

NAME = "OTLP"

RESOURCE_KEYS = ("resourceSpans", "resource_spans", "batches")
GROUP_KEYS = ("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "instrumentation_library_spans")
SCOPE_KEYS = ("scope", "instrumentationLibrary", "instrumentation_library")


def recognises(document: Json) -> bool:
    return first(document, *RESOURCE_KEYS) is not None


def spans_of(document: Json, place: str, reading: Reading) -> Iterator[Span]:
    for number, (record, scope) in enumerate(_span_records(document), 1):
        with reading.record():
            yield span_of(record, f"{place}, span {number}", scope)


def _span_records(document: Json) -> Iterator[tuple[Json, str | None]]:
    """Each span as it was written, with the name of the library that made it."""
    for resource in listed(first(document, *RESOURCE_KEYS)):
        for group in listed(first(resource, *GROUP_KEYS)):
            for record in listed(first(group, "spans")):
                yield record, label(first(group, *SCOPE_KEYS), "name")


FORMATS = [SpanFormat(name=NAME, keys=("resourceSpans", "scopeSpans"), recognises=recognises, spans=spans_of)]
