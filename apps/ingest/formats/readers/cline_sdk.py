"""The Cline SDK, on which Cline CLI 3 is built: a session's messages.json, and the output of `cline --json`."""

import re
from collections.abc import Sequence

from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.ingest.formats import acts, loose, messages, parts, sessions, tool_errors
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.format import DocumentFormat, LinesFormat
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.reading import Reading, Record
from apps.ingest.formats.transcript import Transcript

NAME = "Cline SDK"

AGENTS = ("lead", "subagent", "teammate")
USER_INPUT = re.compile(r"</?user_(?:input|command)\b[^<>]{0,200}>")


def is_session(value: Json) -> bool:
    return label(value, "agent") in AGENTS and {"sessionId", "updated_at", "messages"} <= value.keys()


def is_event(value: Json) -> bool:
    return label(value, "type") == "agent_event" and "ts" in value and bool(label(value.get("event"), "type"))


def read_session(document: JsonObject, name: str, reading: Reading) -> None:
    own = [Record(f"{name}: messages[{n}]", message) for n, message in enumerate(listed(document["messages"]))]
    transcript, model = Transcript(), None
    if prompt := label(document, "system_prompt"):
        transcript.add(Act(Kind.SAY, "system", prompt))
    for message in sessions.objects(own, reading):
        _add_message(transcript, message, timestamp=loose.moment(message.get("ts")))
        model, used = label(message.get("modelInfo"), "id") or model, mapping(message.get("metrics"))
        transcript.spend(used.get("inputTokens"), used.get("outputTokens"), used.get("cost"))
    session = label(document, "sessionId")
    transcript.finish(name, reading, source=document, trace_id=session, framework="cline", model=model)


def _add_message(transcript: Transcript, message: JsonObject, **fields: Json) -> None:
    shown_as = label(message.get("metadata"), "displayRole")
    for act in messages.acts_of(message):
        if shown_as == "error":
            sessions.add_error(transcript, act.content, **fields)
            continue
        if act.kind is Kind.RESULT:
            act = _result(act.content, act.tool, act.call_id, act.failed)
        elif act.role == "user":
            text = as_text(act.content)
            is_injected = shown_as or text.startswith("[SYSTEM]") or first(message.get("metadata"), "userRunSpan") == 0
            act.role, act.content = "system" if is_injected else "user", USER_INPUT.sub("", text).strip()
        transcript.add(act, **fields)


def _result(output: Json, tool: str | None, call_id: str | None, failed: bool) -> Act:
    """A tool takes several commands or files at once, and gives an outcome for each."""
    if isinstance(output, list) and output and all(isinstance(one, dict) and "query" in one for one in output):
        failed = failed or any(map(tool_errors.is_error, output))
        told = ((one["query"], acts.with_error(parts.plain(one.get("result")), one.get("error"))) for one in output)
        output = "\n\n".join(f"{as_text(query)}\n{as_text(outcome)}".rstrip() for query, outcome in told)
    return acts.result(output, tool=tool, call_id=call_id, flagged=failed or None)


def read_events(records: Sequence[Record], name: str, reading: Reading) -> None:
    lines, transcript, model, session = sessions.objects(records, reading), Transcript(), None, None
    for number in range(1, len(lines)):  # a reply's reasoning is closed after its text
        if [_ended(line) for line in lines[number - 1 : number + 1]] == ["text", "reasoning"]:
            lines[number - 1], lines[number] = lines[number], lines[number - 1]
    for line in lines:
        event, when = mapping(line.get("event")) or line, loose.moment(line.get("ts"))
        session = session or label(event, "conversationId")
        if act := _act(event):
            transcript.add(act, "subagent" if event.get("parentAgentId") else None, timestamp=when)
        elif event.get("type") == "usage":
            written = sessions.total(event, "outputTokens", "reasoningTokenCount")
            transcript.spend(event.get("inputTokens"), written, event.get("cost"))
        elif event.get("type") == "error":
            error = label(event.get("error"), "message") or first(event, "error", "message")
            sessions.add_error(transcript, error, timestamp=when)
        elif event.get("type") == "run_result":
            model = label(event.get("model"), "id")
            if (reason := label(event, "finishReason")) not in ("completed", None):
                said = label(event, "text") if reason == "error" else None
                sessions.add_error(transcript, said or f"The run ended: {reason}.", timestamp=when)
    transcript.finish(name, reading, source=lines, trace_id=session, framework="cline", model=model)


def _ended(line: JsonObject) -> str | None:
    return label(line["event"], "contentType") if parts.type_of(line.get("event")) == "content_end" else None


def _act(event: JsonObject) -> Act | None:
    """Text and reasoning come in pieces, and once more whole at their end."""
    tool, call_id = label(event, "toolName"), label(event, "toolCallId")
    match parts.type_of(event), event.get("contentType"):
        case "content_end", "text" if text := label(event, "text"):
            return Act(Kind.SAY, "assistant", text)
        case "content_end", "reasoning" if thought := label(event, "reasoning"):
            return Act(Kind.THINK, "assistant", thought)
        case "content_start", "tool":
            return Act(Kind.CALL, "assistant", event.get("input"), tool=tool, call_id=call_id)
        case "content_end", "tool":
            return _result(first(event, "error", "output"), tool, call_id, bool(event.get("error")))
        case "notice", _:
            return Act(Kind.SAY, "system", event.get("message"))
    return None


FORMATS = [
    DocumentFormat(
        name=NAME, keys=("sessionId", "updated_at", "system_prompt"), recognises=is_session, read=read_session
    ),
    LinesFormat(name=NAME, keys=("ts", "event", "contentType"), recognises=is_event, read=read_events),
]
