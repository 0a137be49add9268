"""Pydantic AI's messages as Python prints them, which is what `json.dump(messages, default=str)` writes."""

import re

from apps.core.errors import Invalid
from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose, message_lists, reprs
from apps.ingest.formats.format import DocumentFormat
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.readers import pydantic_ai
from apps.ingest.formats.reading import Reading, Record

OPENINGS = ("ModelRequest(parts=", "ModelResponse(parts=")
CLASS = "class"
WORD = re.compile(r"[A-Z][a-z]*")


def recognises(document: Json) -> bool:
    texts = document if isinstance(document, list) else listed(first(document, *pydantic_ai.LIST_KEYS))
    return bool(texts) and all(isinstance(text, str) and text.startswith(OPENINGS) for text in texts)


def read(document: Json, name: str, reading: Reading) -> None:
    texts, records = first(document, *pydantic_ai.LIST_KEYS) or document, []
    for place, text in message_lists.numbered(texts, f"{name}: messages"):
        if message := reprs.fields(text, CLASS):
            records.append(Record(place, _with_kinds(message)))
        else:
            reading.refuse(Invalid(f"{place} cannot be read back from Python's text. Save `all_messages_json()`."))
    around = loose.without(mapping(document), *pydantic_ai.LIST_KEYS)
    message_lists.read(records, around, pydantic_ai.add, name, reading)


def _with_kinds(message: JsonObject) -> JsonObject:
    """Later versions print no field that has its default, so only the class tells the kind."""
    parts = [{"part_kind": _kind(part)} | mapping(part) for part in listed(message.get("parts"))]
    return message | {"kind": _kind(message).removeprefix("model-"), "parts": parts}


def _kind(value: Json) -> str:
    return "-".join(WORD.findall(label(value, CLASS) or "")).lower().removesuffix("-part")


FORMATS = [DocumentFormat(name=pydantic_ai.NAME, keys=pydantic_ai.KEYS, recognises=recognises, read=read)]
