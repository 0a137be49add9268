"""OTLP as JSON: export requests of traces and of logs, and the older names that Tempo still writes."""

from collections.abc import Iterator

from apps.core.types import Json
from apps.ingest.formats.format import SpanFormat
from apps.ingest.formats.loose import first, label, listed
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.spans.logs import log_of
from apps.ingest.formats.spans.span import Span, resource_of, span_of

NAME = "OTLP"

SPAN_RESOURCE_KEYS = ("resourceSpans", "resource_spans", "batches")
LOG_RESOURCE_KEYS = ("resourceLogs", "resource_logs")
GROUP_KEYS = (
    *("scopeSpans", "scope_spans", "instrumentationLibrarySpans", "instrumentation_library_spans"),
    *("scopeLogs", "scope_logs"),
)
SCOPE_KEYS = ("scope", "instrumentationLibrary", "instrumentation_library")
RECORD_KEYS = ("spans", "logRecords", "log_records")


def recognises(document: Json) -> bool:
    """Other files have `batches` too."""
    resources = listed(first(document, *SPAN_RESOURCE_KEYS, *LOG_RESOURCE_KEYS))
    is_batches = first(document, "batches") is not None
    return any(first(resource, *GROUP_KEYS) for resource in resources) if is_batches else bool(resources)


def spans_of(document: Json, place: str, reading: Reading) -> Iterator[Span]:
    for number, (record, scope, resource) in enumerate(_records(document, SPAN_RESOURCE_KEYS), 1):
        with reading.record():
            yield span_of(record, f"{place}, span {number}", scope, resource)


def logs_of(document: Json, place: str, reading: Reading) -> Iterator[Span]:
    for number, (record, scope, resource) in enumerate(_records(document, LOG_RESOURCE_KEYS), 1):
        with reading.record():
            if log := log_of(record, f"{place}, log record {number}", scope, resource):
                yield log


def _both(document: Json, place: str, reading: Reading) -> Iterator[Span]:
    yield from spans_of(document, place, reading)
    yield from logs_of(document, place, reading)


def _records(document: Json, resource_keys: tuple[str, ...]) -> Iterator[tuple[Json, str | None, Json]]:
    """Each as it was written, with the name of the library that made it, and its resource."""
    for resource in listed(first(document, *resource_keys)):
        about = resource_of(first(resource, "resource"))
        for group in listed(first(resource, *GROUP_KEYS)):
            for record in listed(first(group, *RECORD_KEYS)):
                yield record, label(first(group, *SCOPE_KEYS), "name"), about


FORMATS = [SpanFormat(name=NAME, keys=("resourceSpans", "scopeSpans"), recognises=recognises, spans=_both)]
