"""For a framework whose run is a list of its own messages. People save the list bare, on lines, or inside an object."""

from collections.abc import Callable, Sequence

from apps.core.errors import Invalid
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import loose
from apps.ingest.formats.format import DocumentFormat, Format, LinesFormat
from apps.ingest.formats.loose import first
from apps.ingest.formats.readers import chat
from apps.ingest.formats.reading import Reading, Record
from apps.ingest.formats.transcript import Transcript

# Adds the steps, given the messages and the object around them. Returns arguments for `Transcript.finish`.
Add = Callable[[Transcript, list[JsonObject], JsonObject], JsonObject]


def formats(
    name: str, keys: tuple[str, ...], recognises: Callable[[Json], bool], under: tuple[str, ...], add: Add
) -> list[Format]:
    """`recognises` tells one message. `under` are the keys that an object may keep the list under."""

    def list_key(document: Json) -> str | None:
        lists = ((key, first(document, key)) for key in under)
        return next((key for key, items in lists if isinstance(items, list) and any(map(recognises, items))), None)

    def read_document(document: JsonObject, place: str, reading: Reading) -> None:
        key = list_key(document) or ""
        read(numbered(document[key], f"{place}: {key}"), loose.without(document, key), add, place, reading)

    def read_lines(records: Sequence[Record], place: str, reading: Reading) -> None:
        read(records, {}, add, place, reading)

    return [
        DocumentFormat(name=name, keys=keys, recognises=lambda value: bool(list_key(value)), read=read_document),
        LinesFormat(name=name, keys=keys, recognises=recognises, read=read_lines),
    ]


def numbered(items: Json, place: str) -> list[Record]:
    return [Record(f"{place}[{number}]", item) for number, item in enumerate(loose.listed(items))]


def read(records: Sequence[Record], around: JsonObject, add: Add, name: str, reading: Reading) -> None:
    for place, value in records:
        if not isinstance(value, dict):
            reading.refuse(Invalid(f"{place} is not an object, so it cannot be a part of the run."))
    transcript, items = Transcript(), [value for _, value in records if isinstance(value, dict)]
    known = add(transcript, items, around)
    if isinstance(error := first(around, *chat.ERROR_KEYS), str | dict):
        transcript.step("system", EventType.ERROR, error=error)
    if not transcript.events:
        raise Invalid(f"{name} holds a run in which nothing happened.")
    run: JsonObject = {"source": [items, around], "metadata": around, **chat.about(around), **loose.without(known)}
    transcript.finish(name, reading, **run)
