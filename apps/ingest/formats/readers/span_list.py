"""Spans one by one, as SDKs, consoles and trace stores write them."""

from collections.abc import Iterator

from apps.core.errors import Invalid
from apps.core.types import Json
from apps.ingest.formats import loose
from apps.ingest.formats.format import SpanFormat
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.spans.span import Span, is_span, span_of


def spans_of(record: Json, place: str, reading: Reading) -> Iterator[Span]:
    if not is_span(record):
        raise Invalid(f"{place} has a child that is not a span.")
    yield span_of(record, place)
    for child in loose.listed(loose.first(record, "child_spans", "children")):
        yield from spans_of(child, place, reading)


KEYS = ("span_id", "spanId", "parent_span_id", "attributes")
FORMATS = [SpanFormat(name="Spans", keys=KEYS, recognises=is_span, spans=spans_of, is_general=True)]
