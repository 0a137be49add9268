"""What the logs of coding agents have in common."""

from collections.abc import Callable, Sequence

from apps.core.errors import Invalid
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import acts, loose, messages, tool_errors
from apps.ingest.formats.acts import Act
from apps.ingest.formats.reading import Reading, Record
from apps.ingest.formats.transcript import NO_MESSAGE, Transcript

COMPACTED = "The history was compacted."
REWOUND = "The conversation was rewound, and its latest turns were taken back."
UNKNOWN = "A record of a kind that the hub does not know was left out. The file may be from a newer version."


def objects(records: Sequence[Record], reading: Reading) -> list[JsonObject]:
    for place, value in records:
        if not isinstance(value, dict):
            reading.refuse(Invalid(f"{place} is not an object, as the other records are."))
    return [value for _, value in records if isinstance(value, dict)]


def read_each(
    read: Callable[[list[JsonObject], str | None, str, Reading], None], *id_keys: str
) -> Callable[[Sequence[Record], str, Reading], None]:
    """A reader of a log that several sessions may have been appended to. A line without an id goes with the last."""

    def read_all(records: Sequence[Record], name: str, reading: Reading) -> None:
        lines = objects(records, reading)
        named = [loose.label(line, *id_keys) for line in lines]
        current = next(filter(None, named), None)
        sessions: dict[str | None, list[JsonObject]] = {}
        for line, session in zip(lines, named, strict=True):
            sessions.setdefault(current := session or current, []).append(line)
        for session, own in sessions.items():
            with reading.record():
                read(own, session, name, reading)

    return read_all


def command_result(output: Json, exit_code: Json, call_id: str | None, flagged: bool | None = None) -> Act:
    """For a format that keeps the exit code beside the output."""
    exited_badly = tool_errors.exit_failed(exit_code)
    if exited_badly:
        output = f"Exit code: {exit_code}\n{as_text(output)}".rstrip()
    return acts.result(output, call_id=call_id, flagged=flagged or (flagged if exited_badly is None else exited_badly))


def add_error(transcript: Transcript, error: Json, **fields: Json) -> None:
    """An error of the program or its provider. Programs tell it once more as the outcome of the turn."""
    body = loose.mapping(loose.first(error, "message") or error)
    text = messages.error_text(loose.first(body, "error") or (body if "message" in body else error)) or NO_MESSAGE
    if not transcript.events or transcript.events[-1].get("error") != text:
        transcript.step("system", EventType.ERROR, error=text, **fields)


def total(holder: Json, *keys: str) -> float:
    return sum(loose.amount(loose.first(holder, key)) or 0 for key in keys)
