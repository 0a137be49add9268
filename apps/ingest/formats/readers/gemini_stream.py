"""The output of `gemini --output-format stream-json`."""

from itertools import groupby

from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.ingest.formats import acts, loose, sessions
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.format import LinesFormat
from apps.ingest.formats.loose import first, label
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.transcript import Transcript

FIELDS = {"init": {"session_id", "model", "timestamp"}, "tool_use": {"tool_id", "tool_name", "parameters"}}


def is_line(value: Json) -> bool:
    fields = FIELDS.get(label(value, "type") or "")
    return bool(fields and fields <= value.keys())


def read(lines: list[JsonObject], session: str | None, name: str, reading: Reading) -> None:
    transcript = Transcript()
    events: list[JsonObject] = []
    for is_delta, group in groupby(lines, lambda line: line.get("delta") is True):
        own = list(group)
        events += [own[0] | {"content": "".join(as_text(line.get("content")) for line in own)}] if is_delta else own
    for event in events:
        _add(transcript, event, reading, timestamp=loose.moment(event.get("timestamp")))
    model = next(filter(None, (label(event, "model") for event in events)), None)
    transcript.finish(name, reading, source=events, trace_id=session, framework="gemini-cli", model=model)


def _add(transcript: Transcript, event: JsonObject, reading: Reading, **fields: Json) -> None:
    call_id, failed, error = (
        label(event, "tool_id"),
        event.get("status") == "error",
        first(event.get("error"), "message"),
    )
    match event.get("type"):
        case "message":
            transcript.add(Act(Kind.SAY, label(event, "role") or "assistant", event.get("content")), **fields)
        case "tool_use":
            call = Act(Kind.CALL, "assistant", event.get("parameters"), tool=label(event, "tool_name"), call_id=call_id)
            transcript.add(call, **fields)
        case "tool_result":
            outcome = error or event.get("output") or label(event, "status")  # beside an error, the output shortens it
            transcript.add(acts.result(outcome, call_id=call_id, flagged=failed or None), **fields)
        case "error":
            sessions.add_error(transcript, event.get("message"), **fields)
        case "result":
            transcript.spend(first(event.get("stats"), "input_tokens"), first(event.get("stats"), "output_tokens"))
            if failed:
                sessions.add_error(transcript, error or "The run ended in an error.", **fields)
        case kind if kind != "init":
            reading.warn(sessions.UNKNOWN)


KEYS = ("tool_id", "tool_name", "parameters")
FORMATS = [
    LinesFormat(name="Gemini CLI stream", keys=KEYS, recognises=is_line, read=sessions.read_each(read, "session_id"))
]
