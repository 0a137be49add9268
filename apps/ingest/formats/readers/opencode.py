"""OpenCode: `opencode export`, its server's list of messages, and the output of `opencode run --format json`."""

from collections.abc import Sequence

from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose, parts, sessions
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.format import DocumentFormat, LinesFormat
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.reading import Reading, Record
from apps.ingest.formats.transcript import Transcript

NAME = "OpenCode"

EVENTS = ("step_start", "step_finish", "text", "reasoning", "tool_use", "error")
SILENT_PARTS = ("step-start", "step-finish", "snapshot", "patch", "agent")
# Its shell tool adds a note to the output of a command that it stopped, and then gives no exit code.
STOPPED = ("<bash_metadata>", "<shell_metadata>")


def is_export(value: Json) -> bool:
    return isinstance(first(value, "info"), dict) and any(map(is_message, listed(value.get("messages"))))


def is_message(value: Json) -> bool:
    return bool(label(first(value, "info"), "role")) and isinstance(value.get("parts"), list)


def is_event(value: Json) -> bool:
    return label(value, "type") in EVENTS and "sessionID" in value and bool(first(value, "part", "error"))


def read_export(document: JsonObject, name: str, reading: Reading) -> None:
    own = [Record(f"{name}: messages[{n}]", message) for n, message in enumerate(listed(document["messages"]))]
    _read(sessions.objects(own, reading), document["info"], name, reading)


def read_messages(records: Sequence[Record], name: str, reading: Reading) -> None:
    own = sessions.objects(records, reading)
    _read(own, {"id": label(own[0].get("info"), "sessionID")}, name, reading)


def read_events(events: list[JsonObject], session: str | None, name: str, reading: Reading) -> None:
    """A part is printed when it ends. Its id tells when it began."""
    grouped: dict[str | int, JsonObject] = {}
    for number, event in enumerate(events):
        part = mapping(event.get("part"))
        info = {"role": "assistant", "error": event.get("error"), "time": {"created": event.get("timestamp")}}
        message = grouped.setdefault(label(part, "messageID") or number, {"info": info, "parts": {}})
        if part or not event.get("error"):
            message["parts"][label(part, "id") or f"~{number:09}"] = part
    own = [{**m, "parts": [m["parts"][key] for key in sorted(m["parts"])]} for m in grouped.values()]
    _read(own, {"id": session}, name, reading)


def _read(own: list[JsonObject], about: JsonObject, name: str, reading: Reading) -> None:
    transcript, model, source = Transcript(), None, []
    for message in own:
        info, own_parts = mapping(message.get("info")), [mapping(part) for part in listed(message.get("parts"))]
        model = label(info, "modelID") or model
        _add_message(transcript, info, own_parts, reading)
        for step in [part for part in own_parts if part.get("type") == "step-finish" and part.get("tokens")] or [info]:
            used = mapping(step.get("tokens"))
            sent = sessions.total(used, "input") + sessions.total(used.get("cache"), "read", "write")
            transcript.spend(sent, sessions.total(used, "output", "reasoning"), step.get("cost"))
        # A tool's metadata holds whole files, diffs and diagnostics for the screen.
        source += [loose.without(mapping(part.get("state")), "metadata") or part for part in own_parts]
    metadata = loose.without({key: about.get(key) for key in ("title", "version", "parentID")})
    transcript.finish(
        name, reading, source=source, trace_id=label(about, "id"), framework="opencode", model=model, metadata=metadata
    )


def _add_message(transcript: Transcript, info: JsonObject, own: list[JsonObject], reading: Reading) -> None:
    role, agent = label(info, "role") or "assistant", label(info, "agent", "mode") or "assistant"
    created, start = first(info.get("time"), "created"), len(transcript.events)
    for part in own:
        kind, when = parts.type_of(part), loose.moment(first(part.get("time"), "start", "created") or created)
        if kind == "tool":
            _add_call(transcript, part, agent, created)
        elif kind == "subtask":
            transcript.hand_over(role, label(part, "agent") or "subagent", output=part.get("prompt"), timestamp=when)
            transcript.first_request = transcript.first_request or label(part, "prompt")
        elif kind == "retry":
            sessions.add_error(transcript, _error(part.get("error")), timestamp=when)
        elif act := _spoken(part, role):
            if act.content:
                transcript.add(act, agent, timestamp=when)
        elif kind not in SILENT_PARTS:
            reading.warn(sessions.UNKNOWN)
    reasons = (label(part, "reason") for part in reversed(own) if part.get("type") == "step-finish")
    if (reason := next(reasons, None) or label(info, "finish")) and len(transcript.events) > start:
        transcript.events[-1].setdefault("metadata", {})["finish_reason"] = reason
    if error := info.get("error"):
        when = loose.moment(first(info.get("time"), "completed", "created"))
        sessions.add_error(transcript, _error(error), timestamp=when)


def _spoken(part: JsonObject, role: str) -> Act | None:
    match part.get("type"):
        case "text":
            return Act(
                Kind.SAY, "system" if first(part, "synthetic") or first(part, "ignored") else role, label(part, "text")
            )
        case "reasoning":
            return Act(Kind.THINK, role, label(part, "text"))
        case "file":
            return Act(Kind.SAY, "system", f"Attached: {label(part, 'filename', 'mime') or 'a file'}")
        case "compaction":
            return Act(Kind.SAY, "system", sessions.COMPACTED)
    return None


def _add_call(transcript: Transcript, part: JsonObject, agent: str, created: Json) -> None:
    state, tool, call_id = mapping(part.get("state")), label(part, "tool"), label(part, "callID", "id")
    began, ended = (loose.moment(first(state.get("time"), key) or created) for key in ("start", "end"))
    call = transcript.call(Act(Kind.CALL, "assistant", state.get("input"), tool=tool), agent, timestamp=began)
    if tool == "task":
        transcript.hand_over(agent, label(state.get("input"), "subagent_type") or "subagent", timestamp=began)
    if state.get("status") in ("pending", "running"):
        return
    output, facts = first(state, "error", "output"), mapping(state.get("metadata"))
    is_stopped = facts.get("exit", 0) is None and any(note in str(output) for note in STOPPED)
    failed = state.get("status") == "error" or tool == "invalid" or is_stopped
    result = sessions.command_result(output, facts.get("exit"), call_id, failed or None)
    transcript.answer(call, result, timestamp=ended)


def _error(error: Json) -> Json:
    """Without the provider's headers."""
    return ": ".join(filter(None, [label(error, "name"), label(first(error, "data"), "message")])) or error


KEYS = ("info", "parts", "sessionID")
FORMATS = [
    DocumentFormat(name=NAME, keys=KEYS, recognises=is_export, read=read_export),
    LinesFormat(name=NAME, keys=KEYS, recognises=is_message, read=read_messages),
    LinesFormat(name=NAME, keys=KEYS, recognises=is_event, read=sessions.read_each(read_events, "sessionID")),
]
