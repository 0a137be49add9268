"""Codex CLI's rollouts under ~/.codex/sessions. Items are what the model saw, and events tell most of it again."""

import re
from collections.abc import Sequence

from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose, messages, parts, sessions
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.format import DocumentFormat, LinesFormat
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.readers import codex_events
from apps.ingest.formats.reading import Reading, Record
from apps.ingest.formats.transcript import Transcript

NAME = "Codex CLI"

LINE_TYPES = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
HEADER_KEYS = {"id", "timestamp", "instructions"}
SILENT_ITEMS = ("ghost_snapshot", "compaction", "compaction_summary", "context_compaction", "other")

# What Codex sends in the user's name.
INJECTED = re.compile(r"\s*(?:<(?:[a-z]+_\w+|skill|/?image)[ >]|# AGENTS\.md instructions|Warning: apply_patch was)")
IDE_REQUEST = "## My request for Codex:"
# A rollout keeps no flag for a call that Codex itself turned down or could not run.
NOT_RUN = re.compile(
    r"unsupported (?:custom tool )?call|failed (?:to parse function arguments|in sandbox)|aborted(?: by user|\Z)"
    r"|(?:apply_patch verification|exec_command|write_stdin|Script) failed|(?:exec command|patch) rejected"
    r"|execution error|tool call error|command timed out|err: |Wall time: .{1,40}\naborted by user"
)


def is_line(value: Json) -> bool:
    if label(value, "type") in LINE_TYPES:
        return isinstance(value.get("payload"), dict)
    return _is_header(value) or value == {"record_type": "state"}


def is_document(value: Json) -> bool:
    return _is_header(first(value, "session")) and isinstance(value.get("items"), list)


def _is_header(value: Json) -> bool:
    return isinstance(value, dict) and HEADER_KEYS <= value.keys() <= HEADER_KEYS | {"git", "model", "user", "version"}


def read_document(document: JsonObject, name: str, reading: Reading) -> None:
    """The first Codex CLI, written in TypeScript, saved one document."""
    read_lines([Record(name, line) for line in (document["session"], *document["items"])], name, reading)


def read_lines(records: Sequence[Record], name: str, reading: Reading) -> None:
    lines = [_unwrapped(line) for line in sessions.objects(records, reading)]
    items = [payload for kind, payload, _ in lines if kind == "response_item"]
    events = [payload for kind, payload, _ in lines if kind == "event_msg"]
    about = next((payload for kind, payload, _ in lines if kind == "session_meta"), {})
    run = Rollout(reading, typed={codex_events.typed_in(event) for event in events})
    run.add_instructions(about, items)
    model = label(about, "model")
    for kind, payload, when in lines:
        if kind == "response_item":
            run.add_item(payload, timestamp=when)
        elif kind == "event_msg":
            run.add_event(payload, is_retold=bool(items), timestamp=when)
        elif kind == "compacted":
            run.transcript.add(Act(Kind.SAY, "system", label(payload, "message") or sessions.COMPACTED), timestamp=when)
        elif kind == "turn_context":
            model = label(payload, "model") or model
    run.transcript.finish(
        name,
        reading,
        source=[payload for kind, payload, _ in lines if kind == ("response_item" if items else "event_msg")],
        trace_id=label(about, "id"),
        framework="codex",
        model=model,
        metadata=loose.without({key: about.get(key) for key in ("cli_version", "originator", "source", "git")}),
    )


def _unwrapped(line: JsonObject) -> tuple[str | None, JsonObject, Json]:
    """Older rollouts have a bare header, and bare items."""
    if "payload" in line or "record_type" in line:
        return label(line, "type"), mapping(line.get("payload")), loose.moment(line.get("timestamp"))
    return "session_meta" if _is_header(line) else "response_item", line, None


class Rollout:
    def __init__(self, reading: Reading, typed: set[str]) -> None:
        self.transcript, self.reading, self.typed = Transcript(), reading, typed
        self.events = codex_events.Events(self.transcript)
        self.calls: set[str | None] = set()
        self.failed: set[str | None] = set()
        self.last_call: str | None = None

    def add_instructions(self, about: JsonObject, items: list[JsonObject]) -> None:
        opening = "\n".join(as_text(parts.plain(item.get("content"))) for item in items[:3])
        for text in (label(about.get("base_instructions"), "text"), label(about, "instructions")):
            if text and text not in opening:
                self.transcript.add(Act(Kind.SAY, "system", text))

    def add_event(self, event: JsonObject, is_retold: bool, **fields: Json) -> None:
        self.events.add_outcome(event, **fields)
        if not is_retold:
            self.events.add_work(event, **fields)
        elif codex_events.has_failed(ended := mapping(event.get("item")) or event):
            call_id = label(ended, "call_id", "id")
            self.failed.add(call_id if call_id in self.calls else self.last_call)  # a script ran it

    def add_item(self, item: JsonObject, **fields: Json) -> None:
        kind = parts.type_of(item)
        if kind == "agent_message":
            text = parts.thought_in(item.get("content")) or None
            author, recipient = (label(item, key) or "agent" for key in ("author", "recipient"))
            self.transcript.hand_over(author, recipient, output=text, **fields)
        elif messages.is_message(item):
            for act in self._acts(item):
                if act.kind is Kind.CALL:
                    self.last_call = act.call_id
                    self.calls.add(act.call_id)
                self.transcript.add(act, **fields)
        elif kind not in SILENT_ITEMS:
            self.reading.warn(sessions.UNKNOWN)

    def _acts(self, item: JsonObject) -> list[Act]:
        if parts.type_of(item).endswith("_call_output"):
            return [self._result(item)]
        if item.get("role") == "user":
            return [act for part in listed(item.get("content")) for act in self._from_user(part)]
        message = item | {"role": "system"} if item.get("role") == "developer" else item
        return [act for act in messages.acts_of(message) if not messages.is_blank_thought(act)]

    def _from_user(self, part: Json) -> list[Act]:
        text = part if isinstance(part, str) else label(part, "text") or ""
        context, marker, request = text.partition(IDE_REQUEST)
        if marker:
            return [Act(Kind.SAY, "system", context.strip()), Act(Kind.SAY, "user", request.strip())]
        is_typed = text and (text in self.typed or not INJECTED.match(text))
        return parts.acts_of(part, "user" if is_typed else "system")

    def _result(self, item: JsonObject) -> Act:
        call_id, output, exit_code = label(item, "call_id", "id"), parts.plain(item.get("output")), None
        if isinstance(blocks := parts.plain(embedded(output)), str):  # of an MCP tool
            output = blocks
        if (wrapped := mapping(output)).keys() == {"output", "metadata"}:
            output, exit_code = wrapped["output"], first(wrapped["metadata"], "exit_code")
        failed = call_id in self.failed or (exit_code is None and isinstance(output, str) and NOT_RUN.match(output))
        return sessions.command_result(output, exit_code, call_id, True if failed else None)


FORMATS = [
    LinesFormat(name=NAME, keys=("timestamp", "payload", "cli_version"), recognises=is_line, read=read_lines),
    DocumentFormat(name=NAME, keys=("session", "items", "instructions"), recognises=is_document, read=read_document),
]
