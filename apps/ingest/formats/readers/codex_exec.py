"""The output of `codex exec --json`, which the Codex SDK gives too. It does not hold the prompt."""

from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import acts, loose, parts, sessions
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.format import LinesFormat
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.readers import codex_events
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.transcript import Transcript

ITEM_EVENTS = ("item.started", "item.updated", "item.completed")
SPOKEN = {"agent_message": Kind.SAY, "assistant_message": Kind.SAY, "plan": Kind.SAY, "reasoning": Kind.THINK}
# The tool behind each kind of item, unless the item names it, and the fields that are its arguments.
CALLS = {
    "command_execution": ("shell", ("command",)),
    "file_change": ("apply_patch", ("changes",)),
    "web_search": ("web_search", ("query", "action")),
    "mcp_tool_call": ("mcp", ()),
    "collab_tool_call": ("subagent", ("prompt", "receiver_thread_ids")),
}


def is_line(value: Json) -> bool:
    kind = label(value, "type")
    return (kind == "thread.started" and "thread_id" in value) or (
        kind in ITEM_EVENTS and bool(_kind(value.get("item")))
    )


def read(lines: list[JsonObject], thread: str | None, name: str, reading: Reading) -> None:
    transcript = Transcript()
    started: dict[str | None, Json] = {}
    for line in lines:
        kind, item = parts.type_of(line), mapping(line.get("item"))
        if kind in ITEM_EVENTS:
            _add_item(transcript, item, kind == "item.completed", started, reading)
        elif kind in ("error", "turn.failed"):
            sessions.add_error(transcript, first(line, "error", "message"))
        elif usage := mapping(line.get("usage")):
            transcript.spend(usage.get("input_tokens"), usage.get("output_tokens"))
    transcript.finish(name, reading, source=lines, trace_id=thread, framework="codex")


def _kind(item: Json) -> str:
    return label(item, "type", "item_type") or ""


def _add_item(
    transcript: Transcript, item: JsonObject, is_done: bool, started: dict[str | None, Json], reading: Reading
) -> None:
    """`started` holds what has been told of each item that is not done."""
    kind, item_id = _kind(item), label(item, "id")
    if kind in CALLS:
        if item_id not in started and (is_done or kind != "web_search"):  # a search starts without its query
            started[item_id] = transcript.call(_call(item, kind), None)
        if is_done:
            transcript.add(_result(item))
    elif kind == "todo_list":
        if started.get(item_id) != (todos := listed(item.get("items"))):
            started[item_id] = todos
            plan = "\n".join(f"[{'x' if first(todo, 'completed') else ' '}] {label(todo, 'text')}" for todo in todos)
            transcript.step("assistant", EventType.PLAN, output=plan)
    elif is_done and kind in SPOKEN:
        transcript.add(Act(SPOKEN[kind], "assistant", item.get("text")))
    elif is_done and kind == "error":  # a warning: the turn goes on
        transcript.add(Act(Kind.SAY, "system", item.get("message")))
    elif is_done:
        reading.warn(sessions.UNKNOWN)
    if is_done:
        started.pop(item_id, None)


def _call(item: JsonObject, kind: str) -> Act:
    tool, keys = CALLS[kind]
    arguments = item.get("arguments") or loose.without({key: item.get(key) for key in keys})
    return Act(Kind.CALL, "assistant", arguments, tool=label(item, "tool") or tool, call_id=label(item, "id"))


def _result(item: JsonObject) -> Act:
    output = item.get("aggregated_output", first(item, "agents_states"))
    if result := first(item, "result", "results"):
        output = parts.plain(first(result, "content", "structured_content") or result)
    output = acts.with_error(output, first(item.get("error"), "message"))
    if output is None or (not output and item.get("exit_code") is None):
        output = label(item, "status") or "completed"
    return sessions.command_result(output, item.get("exit_code"), label(item, "id"), codex_events.has_failed(item))


KEYS = ("thread_id", "item", "aggregated_output")
FORMATS = [
    LinesFormat(
        name=codex_events.NAME, keys=KEYS, recognises=is_line, read=sessions.read_each(read, "thread_id", "session_id")
    )
]
