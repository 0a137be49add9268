"""AutoGen AgentChat, from 0.4 on: messages, a TaskResult, the state of a team or an agent, and Studio's runs."""

import re

from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import acts, attachments, loose, message_lists, parts, tokens, tool_errors
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.format import DocumentFormat
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.transcript import Transcript

NAME = "AutoGen"

TYPES = {
    *("TextMessage", "MultiModalMessage", "HandoffMessage", "ToolCallSummaryMessage", "ToolCallRequestEvent"),
    *("ToolCallExecutionEvent", "UserMessage", "AssistantMessage"),
}
# Later messages say the same, or show who was picked.
SILENT_TYPES = {"ModelClientStreamingChunkEvent", "UserInputRequestedEvent", "SelectSpeakerEvent"}
STUDIO_LOG = "llm_call_event"  # the source of Studio's copy of each request to a model

CODE_TOOL = "code_executor"
SCRIPT_FAILED = "The script ran, then exited with an error"
STOPPED = "The run was stopped."
LIMIT = re.compile(r"Maximum number|Max rounds|Token usage limit|Timeout of")


def is_message(value: Json) -> bool:
    return isinstance(value, dict) and "source" in value and ("models_usage" in value or label(value, "type") in TYPES)


def add(transcript: Transcript, messages: list[JsonObject], around: JsonObject) -> JsonObject:
    messages = [message for message in messages if message.get("source") != STUDIO_LOG]
    for message in messages:
        transcript.spend(*tokens.counts(message.get("models_usage")))
        if label(message, "type") not in SILENT_TYPES:
            _add(transcript, message, label(message, "source") or "agent", loose.moment(message.get("created_at")))
    if LIMIT.search(stop := label(around, "stop_reason") or ""):
        transcript.step("system", EventType.ERROR, error=stop)
    return {"framework": "autogen", "source": messages}


def _add(transcript: Transcript, message: JsonObject, speaker: str, when: Json) -> None:
    kind, content = label(message, "type"), message.get("content")
    last = transcript.events[-1] if transcript.events else {}
    follows_result = last.get("event_type") is EventType.TOOL_RESULT
    if kind == "HandoffMessage":
        said = None if content == last.get("output") else content
        transcript.hand_over(speaker, label(message, "target") or "agent", output=said, timestamp=when)
    elif kind == "MemoryQueryEvent":
        recalled = [first(item, "content") for item in listed(content)]
        transcript.step(speaker, EventType.MEMORY_READ, output=recalled, timestamp=when)
    elif isinstance(content, str) and content.startswith(SCRIPT_FAILED):
        if content != last.get("error"):
            transcript.step(speaker, EventType.OBSERVATION, error=content, timestamp=when)
    elif kind != "ToolCallSummaryMessage" or not follows_result:  # a summary repeats the results
        is_task = not transcript.events and kind == "TextMessage" and not message.get("models_usage")
        role = "system" if kind == "SystemMessage" else "user" if speaker == "user" or is_task else "assistant"
        for act in _acts(message, kind, role):
            act.name = None if role == "system" else speaker
            transcript.add(act, timestamp=when)


def _acts(message: JsonObject, kind: str | None, role: str) -> list[Act]:
    content = first(message, "content")
    if kind in ("ThoughtEvent", "SelectorEvent"):
        return [Act(Kind.THINK, role, content)]
    if kind == "CodeGenerationEvent" and (blocks := first(message, "code_blocks")):
        return [Act(Kind.CALL, role, blocks, tool=CODE_TOOL, preface=as_text(content))]
    if kind == "CodeExecutionEvent":
        failed = tool_errors.exit_failed(first(ran := message.get("result"), "exit_code"))
        return [acts.result(first(ran, "output"), tool=CODE_TOOL, flagged=failed)]
    thought = [Act(Kind.THINK, role, message["thought"])] if message.get("thought") else []
    if not isinstance(content, list) and not first(message, "results"):
        return [*thought, Act(Kind.SAY, role, content)]
    items = [*listed(message.get("tool_calls")), *listed(message.get("results"))] or listed(content)
    found = [_item(item, role) for item in items]
    if all(act.kind is Kind.SAY for act in found):
        found = [Act(Kind.SAY, role, "\n".join(act.content for act in found))]
    return thought + found


def _item(item: Json, role: str) -> Act:
    if isinstance(item, dict) and "call_id" in item:
        # `is_error` is false whenever the tool did not raise, even if it returned an error.
        return parts.result(item | {"is_error": item.get("is_error") or None}, item.get("content"))
    if isinstance(item, dict) and "arguments" in item:
        return parts.call(item, role)
    return Act(Kind.SAY, role, (isinstance(item, dict) and attachments.described(item)) or as_text(item))


def _runs(document: Json) -> list[JsonObject]:
    """Each as a TaskResult, from the objects that keep their messages deeper than one does."""
    if not isinstance(document, dict):
        return []
    if "team_result" in document and "task" in document:
        return [_studio_run(document)]
    if runs := listed(first(document.get("data"), "runs")):
        return [_studio_run(run) for run in runs if isinstance(run, dict) and "team_result" in run]
    if first(result := document.get("task_result"), "messages") and "duration" in document:
        return [mapping(result)]
    if is_message(reply := document.get("chat_message")):
        return [{"messages": [*listed(document.get("inner_messages")), reply]}]
    if "llm_context" in document and document.get("type") == "AssistantAgentState":
        return [{"messages": first(document["llm_context"], "messages")}]
    states = mapping(document.get("agent_states")).values() if document.get("type") == "TeamState" else ()
    managers = (state for state in states if isinstance(state, dict) and "message_thread" in state)
    return [{"messages": manager["message_thread"], "task": manager.get("task")} for manager in managers]


def _studio_run(run: JsonObject) -> JsonObject:
    """A run that crashed has no result, only the messages that were stored as they came."""
    result = mapping(first(run["team_result"], "task_result"))
    stored = [mapping(first(row, "config")) or row for row in listed(run.get("messages"))]
    asked = [first(item, "content") or item for item in listed(first(run.get("task"), "content") or run.get("task"))]
    return loose.without(run, "team_result", "error_message") | {
        "messages": max(stored, listed(result.get("messages")), key=len),
        "task": asked[0] if asked else None,
        "stop_reason": result.get("stop_reason"),
        "error": first(run, "error_message", "error") or (run.get("status") == "stopped" and STOPPED) or None,
    }


def read(document: JsonObject, name: str, reading: Reading) -> None:
    def add_with_source(transcript: Transcript, messages: list[JsonObject], around: JsonObject) -> JsonObject:
        """A team's agents may remember more than its thread does."""
        return add(transcript, messages, around) | ({"source": document} if "agent_states" in document else {})

    for run in _runs(document):
        with reading.record():
            records = message_lists.numbered(run.get("messages"), f"{name}: messages")
            message_lists.read(records, loose.without(run, "messages"), add_with_source, name, reading)


KEYS = ("source", "models_usage", "stop_reason", "agent_states", "team_result")
FORMATS = [
    DocumentFormat(name=NAME, keys=KEYS, recognises=lambda document: bool(_runs(document)), read=read),
    *message_lists.formats(NAME, KEYS, is_message, ("messages",), add),
]
