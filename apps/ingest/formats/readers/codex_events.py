"""Codex CLI's own events. Rollouts hold them, and early versions printed them for `codex exec --json`."""

from collections.abc import Sequence

from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose, parts, sessions, tool_errors
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.format import LinesFormat
from apps.ingest.formats.loose import first, label, mapping
from apps.ingest.formats.reading import Reading, Record
from apps.ingest.formats.transcript import Transcript

NAME = "Codex exec"

SPOKEN = {
    "user_message": (Kind.SAY, "user"),
    "agent_message": (Kind.SAY, "assistant"),
    "agent_reasoning": (Kind.THINK, "assistant"),
    "agent_reasoning_raw_content": (Kind.THINK, "assistant"),
}
BEGINS = {"exec_command_begin": ("shell", "command"), "patch_apply_begin": ("apply_patch", "changes")}
ENDS = ("exec_command_end", "patch_apply_end", "mcp_tool_call_end")
CLAIMED = (*SPOKEN, *BEGINS, *ENDS, "task_started")


def is_line(value: Json) -> bool:
    return label(first(value, "msg"), "type") in CLAIMED and "id" in value


def read_lines(records: Sequence[Record], name: str, reading: Reading) -> None:
    lines = sessions.objects(records, reading)
    events, model = Events(transcript := Transcript()), None
    for line in lines:
        event = mapping(line.get("msg")) or {"type": "user_message", "message": line.get("prompt")}
        model = label(line, "model") or label(event, "model") or model
        events.add_work(event)
        events.add_outcome(event)
    told = [line for line in lines if label(line.get("msg"), "type") != "turn_diff"]
    transcript.finish(name, reading, source=told, framework="codex", model=model)


def typed_in(event: JsonObject) -> str:
    """What the user typed, if the event tells of that."""
    if label(event.get("item"), "type") == "UserMessage":
        return parts.thought_in(event["item"].get("content")).strip()
    return (event.get("type") == "user_message" and label(event, "message")) or ""


def has_failed(ended: JsonObject) -> bool:
    """Of the end of a command, a patch or an MCP call."""
    result = mapping(ended.get("result"))
    return bool(label(ended, "call_id", "id")) and bool(
        tool_errors.exit_failed(ended.get("exit_code"))
        or ended.get("status") in ("failed", "declined")
        or ended.get("success") is False
        or "Err" in result
        or first(result.get("Ok", result), "isError", "is_error")
    )


class Events:
    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self.last_total: Json = None

    def add_work(self, event: JsonObject, **fields: Json) -> None:
        """Words, calls and results."""
        kind, call_id = parts.type_of(event), label(event, "call_id")
        if kind in SPOKEN and (text := first(event, "message", "text")):
            act = Act(*SPOKEN[kind], text)
        elif kind in BEGINS:
            tool, key = BEGINS[kind]
            act = Act(Kind.CALL, "assistant", {key: event.get(key)}, tool=tool, call_id=call_id)
        elif kind == "mcp_tool_call_begin":
            asked = mapping(event.get("invocation")) or event
            act = Act(Kind.CALL, "assistant", asked.get("arguments"), tool=label(asked, "tool"), call_id=call_id)
        elif kind in ENDS:
            act = sessions.command_result(_output(event), event.get("exit_code"), call_id, has_failed(event))
        elif kind == "plan_update":
            act = Act(Kind.THINK, "assistant", loose.without(event, "type"))
        else:
            return
        self.transcript.add(act, **fields)

    def add_outcome(self, event: JsonObject, **fields: Json) -> None:
        """What only events tell: errors, aborts and tokens."""
        match parts.type_of(event):
            case "error" | "stream_error":
                sessions.add_error(self.transcript, event.get("message"), **fields)
            case "task_complete" | "turn_complete" if error := first(event, "error"):
                sessions.add_error(self.transcript, error, **fields)
            case "turn_aborted":
                reason = label(event, "reason") or "no reason was given"
                sessions.add_error(self.transcript, f"The turn was aborted: {reason}.", **fields)
            case "thread_rolled_back":
                self.transcript.add(Act(Kind.SAY, "system", sessions.REWOUND), **fields)
            case "token_count":
                self._spend(event)

    def _spend(self, event: JsonObject) -> None:
        """A count is told again whenever the rate limits change."""
        total = first(event.get("info"), "total_token_usage")
        if not total or total != self.last_total:
            used = mapping(first(event.get("info"), "last_token_usage")) or event
            self.transcript.spend(used.get("input_tokens"), used.get("output_tokens"))
        self.last_total = total or self.last_total


def _output(ended: JsonObject) -> Json:
    if result := first(ended.get("result"), "Ok", "Err"):
        return parts.plain(first(result, "content") or result)
    return first(ended, "aggregated_output") or as_text(ended.get("stdout")) + as_text(ended.get("stderr"))


FORMATS = [LinesFormat(name=NAME, keys=("msg", "prompt", "workdir"), recognises=is_line, read=read_lines)]
