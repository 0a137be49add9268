"""Hands each record of a file to the reader that knows its shape.

A record is a whole run, or a part of one: a message, a line of a transcript, a span.
"""

from collections.abc import Sequence

from apps.core import json_text
from apps.core.errors import Invalid, Refusal
from apps.ingest.formats import loose, registry
from apps.ingest.formats.format import DocumentFormat, LinesFormat, SpanFormat
from apps.ingest.formats.reading import Reading, Record
from apps.ingest.formats.spans.traces import Traces

# APIs and exports wrap a list of records in an object.
WRAPPERS = ("data", "spans", "traces", "runs", "results")


def read_file(data: bytes, name: str, reading: Reading) -> None:
    documents, records = json_text.documents_or_faults(data, name, reading.warn), []
    for line, document in documents:
        if isinstance(document, Refusal):
            reading.refuse(document)
        else:
            records.append(Record(f"{name}, line {line}" if len(documents) > 1 else name, document))
    read_records(records, name, reading)


def read_records(records: Sequence[Record], name: str, reading: Reading) -> None:
    traces = Traces()
    _read(records, name, reading, traces)
    traces.read(name, reading)


def _read(records: Sequence[Record], name: str, reading: Reading, traces: Traces) -> None:
    lines_format = registry.format_of([record.value for record in records], LinesFormat)
    lines = []
    for record in records:
        with reading.record():
            if not _read_alone(record, lines_format, reading, traces):
                lines.append(record)
    if lines_format and any(lines_format.recognises(line.value) for line in lines):
        with reading.record(), reading.read_as(lines_format.name):
            lines_format.read(lines, name, reading)
    else:
        for place, value in lines:
            reading.refuse(Invalid(f"{place} {registry.not_recognised(value)}"))


def _read_alone(record: Record, lines_format: LinesFormat | None, reading: Reading, traces: Traces) -> bool:
    """False for a record that means nothing without its neighbours."""
    place, value = record
    span_format, document_format = (
        registry.format_of([value], SpanFormat),
        registry.format_of([value], DocumentFormat),
    )
    claims = [span_format, lines_format if lines_format and lines_format.recognises(value) else None, document_format]
    match min(filter(None, claims), key=lambda format: format.is_general, default=None):
        case SpanFormat() as format:
            traces.add(format.spans(value, place, reading), format.name)
        case DocumentFormat() as format if not (format.is_general and lines_format and not lines_format.is_general):
            with reading.read_as(format.name):
                format.read(value, place, reading)
        case None if isinstance(items := loose.first(value, *WRAPPERS) or value, list):
            _read([Record(f"{place}, item {n}", item) for n, item in enumerate(items)], place, reading, traces)
        case _:
            return False
    return True
