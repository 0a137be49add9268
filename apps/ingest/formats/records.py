"""Hands each record of a JSON file to the reader that knows its shape.

A record is a whole run, or a part of one: a message, a line of a transcript, a span.
"""

from collections.abc import Sequence
from typing import Protocol

from apps.core import json_text
from apps.core.errors import Invalid, Refusal
from apps.core.types import Json
from apps.ingest.formats import agentdebugx, atif, chat, claude_code, loose, messages, tau_bench, who_and_when
from apps.ingest.formats.reading import Reading, Record
from apps.ingest.formats.spans import traces


class Reader(Protocol):
    def recognises(self, document: Json) -> bool: ...
    def read(self, document: Json, name: str, reading: Reading) -> None: ...


# The particular come before the general.
READERS: list[Reader] = [atif, who_and_when, tau_bench, agentdebugx, chat]

# APIs and exports wrap a list of records in an object.
WRAPPERS = ("data", "spans", "traces", "runs", "results")

EXPECTED = "an AgentDebugX bundle, chat messages, spans, or another format that the hub reads"


def read_file(data: bytes, name: str, reading: Reading) -> None:
    documents, records = json_text.documents_or_faults(data, name, reading.warn), []
    for line, document in documents:
        if isinstance(document, Refusal):
            reading.refuse(document)
        else:
            records.append(Record(f"{name}, line {line}" if len(documents) > 1 else name, document))
    spans = traces.Traces()  # the spans of one trace can lie anywhere in the file
    _read(records, name, reading, spans)
    spans.read(name, reading)


def _read(records: Sequence[Record], name: str, reading: Reading, spans: traces.Traces) -> None:
    parts = []
    for place, value in records:
        with reading.record():
            if traces.recognises(value):
                spans.add(value, place, reading)
            elif messages.is_message(value) or claude_code.is_line(value):
                parts.append(Record(place, value))
            elif reader := _reader_of(value):
                reader.read(value, place, reading)
            elif isinstance(items := loose.first(value, *WRAPPERS) or value, list):
                _read([Record(f"{place}, item {n}", item) for n, item in enumerate(items)], place, reading, spans)
            else:
                parts.append(Record(place, value))
    with reading.record():
        _read_parts(parts, name, reading)


def _reader_of(value: Json) -> Reader | None:
    if isinstance(loose.first(value, "trajectory"), list) and chat.recognises(value):
        return chat  # some agents keep a summary of their own under this key, beside the messages
    return next((reader for reader in READERS if reader.recognises(value)), None)


def _read_parts(parts: Sequence[Record], name: str, reading: Reading) -> None:
    if any(claude_code.is_line(part.value) for part in parts):
        claude_code.read_lines(parts, name, reading)
    elif any(messages.is_message(part.value) for part in parts):
        chat.read_messages(parts, name, reading)
    else:
        for part in parts:
            reading.refuse(Invalid(f"{part.place} is JSON, but not {EXPECTED}."))
