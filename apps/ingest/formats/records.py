"""Hands each record of a file to the reader that knows its shape.

A record is a whole run, or a part of one: a message, a line of a transcript, a span.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

from apps.core import json_text, limits
from apps.core.errors import Invalid, Refusal, Unreadable
from apps.ingest.formats import loose, registry, strangers, tables
from apps.ingest.formats.format import DocumentFormat, LinesFormat, SpanFormat
from apps.ingest.formats.reading import Reading, Record
from apps.ingest.formats.spans.span import Span
from apps.ingest.formats.spans.traces import Traces

# APIs and exports wrap a list of records in an object.
WRAPPERS = ("data", "spans", "traces", "runs", "results")

# In any of JSON's encodings. A log's "[INFO]" does not count.
OPENS_JSON = re.compile(rb"[\s\0\xef\xbb\xbf\xfe\xff]*+(?:\{|\[[\s\0]*+(?![A-Za-z]|\d{4}-|\d\d:))")

# `opencode export` prints this first, and a shell may send it to the same file.
BANNER = re.compile(r"\s*Exporting session: \w+\s*(?=\{)")

Spans = dict[SpanFormat, list[Span]]


def read_file(data: bytes, name: str, reading: Reading) -> None:
    if OPENS_JSON.match(data):
        read_records(_documents(data, name, reading), name, reading)
    elif data.startswith(tables.PARQUET_MARK):
        _read_table(tables.of_parquet(data, name, reading, reading.budget), name, reading)
    else:
        try:
            _read_text(data, name, reading)
        except Unreadable as fault:
            raise strangers.binary(data, name) or fault from None


def read_records(records: Sequence[Record], name: str, reading: Reading) -> None:
    found: Spans = defaultdict(list)
    _read(records, name, reading, found)
    traces = Traces()
    for format, spans in found.items():
        traces.add(format.together(spans, reading) if format.together else spans, format.name)
    traces.read(name, reading)


def _read_text(data: bytes, name: str, reading: Reading) -> None:
    text = json_text.decode(data, name, lambda _: None)
    if banner := BANNER.match(text):
        data = json_text.decode(data, name, reading.warn)[banner.end() :].encode()
    elif header := tables.header_of(text):
        _read_table(tables.of_csv(json_text.decode(data, name, reading.warn), header, name, reading), name, reading)
        return
    try:
        records = _documents(data, name, reading)
    except Unreadable as fault:
        raise strangers.text(text, name) or fault from None
    read_records(records, name, reading)


def _documents(data: bytes, name: str, reading: Reading) -> list[Record]:
    documents, records = json_text.documents_or_faults(data, name, reading.warn), []
    for line, document in documents:
        if isinstance(document, Refusal):
            reading.refuse(document)
        else:
            value = json_text.embedded(document)  # people pass a text that is JSON already to `json.dump`
            records.append(Record(f"{name}, line {line}" if len(documents) > 1 else name, value))
    return records


def _read_table(table: tables.Table, name: str, reading: Reading) -> None:
    if not table.rows:
        raise Invalid(f"{name} is a table with no whole row.")
    if not any(registry.is_known(row.value) for row in table.rows[: limits.MAX_BAD_RECORDS]):
        raise Invalid(f"{name} {registry.table_not_recognised(table.columns)}")
    known = []
    for row in table.rows:
        if registry.is_known(row.value):
            known.append(row)
        else:
            reading.refuse(Invalid(f"{row.place} lacks cells that the table's other rows have, such as an id."))
    read_records(known, name, reading)


def _read(records: Sequence[Record], name: str, reading: Reading, found: Spans) -> None:
    lines_format = registry.format_of([record.value for record in records], LinesFormat)
    lines = []
    for record in records:
        with reading.record():
            if not _read_alone(record, lines_format, reading, found):
                lines.append(record)
    if lines_format and any(lines_format.recognises(line.value) for line in lines):
        with reading.record(), reading.read_as(lines_format.name):
            lines_format.read(lines, name, reading)
    else:
        for place, value in lines:
            reading.refuse(Invalid(f"{place} {registry.not_recognised(value)}"))


def _read_alone(record: Record, lines_format: LinesFormat | None, reading: Reading, found: Spans) -> bool:
    """False for a record that means nothing without its neighbours."""
    place, value = record
    if registry.format_of((rows := tables.rows_of_frame(value))[:1], SpanFormat):
        value = rows
    span_format, document_format = (
        registry.format_of([value], SpanFormat),
        registry.format_of([value], DocumentFormat),
    )
    claims = [span_format, lines_format if lines_format and lines_format.recognises(value) else None, document_format]
    match min(filter(None, claims), key=lambda format: format.is_general, default=None):
        case SpanFormat() as format:
            found[format] += format.spans(value, place, reading)
        case DocumentFormat() as format if not (format.is_general and lines_format and not lines_format.is_general):
            with reading.read_as(format.name):
                format.read(value, place, reading)
        case None if isinstance(items := loose.first(value, *WRAPPERS) or value, list):
            _read([Record(f"{place}, item {n}", item) for n, item in enumerate(items)], place, reading, found)
        case _:
            return False
    return True
