"""Pydantic AI's own messages, as `all_messages_json` writes them."""

from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import acts, attachments, loose, message_lists, messages, tokens
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.transcript import Transcript

NAME = "Pydantic AI"

SPEAKERS = {"user-prompt": "user", "text": "assistant", "file": "assistant"}
RETRIES = ("retry-prompt", "retry-feedback")
FAILED = ("failed", "denied", "interrupted", "retried")
CUT_SHORT = {"interrupted": "The run was interrupted.", "incomplete": "The model's reply was not finished."}


def is_message(value: Json) -> bool:
    return any(isinstance(part, dict) and "part_kind" in part for part in listed(first(value, "parts")))


def add(transcript: Transcript, history: list[JsonObject], around: JsonObject) -> JsonObject:
    instructions = None
    for message in history:
        sent = loose.moment(message.get("timestamp"))
        if first(message, "instructions") not in (None, instructions):  # every request repeats them
            transcript.add(Act(Kind.SAY, "system", instructions := message["instructions"]))
        for attempt in listed(message.get("failed_attempts")):
            error, when = first(attempt, "error", "outcome"), loose.moment(first(attempt, "timestamp"))
            transcript.step("assistant", EventType.ERROR, error=error, timestamp=when)
        if message.get("kind") == "response":
            _add_response(transcript, message, sent)
        else:
            for part in map(mapping, listed(message.get("parts"))):
                _add_request_part(transcript, part, loose.moment(part.get("timestamp")) or sent)
        if note := CUT_SHORT.get(label(message, "state") or ""):
            transcript.step("system", EventType.ERROR, error=note, timestamp=sent)
    return {
        "framework": "pydantic-ai",
        "model": next(filter(None, (label(message, "model_name") for message in history)), None),
        "trace_id": next(filter(None, (label(message, "run_id") for message in reversed(history))), None),
    }


def _add_response(transcript: Transcript, response: JsonObject, when: Json) -> None:
    transcript.spend(*tokens.counts(response.get("usage")))
    found = [act for part in listed(response.get("parts")) if (act := _act(mapping(part)))]
    found = messages.joined(found) or [Act(Kind.SAY, "assistant")]
    found[-1].metadata["finish_reason"] = label(response, "finish_reason")
    for act in found:
        transcript.add(act, timestamp=when)


def _add_request_part(transcript: Transcript, part: JsonObject, when: Json) -> None:
    if part.get("part_kind") in RETRIES and not label(part, "tool_name"):  # the answer itself was turned down
        transcript.step("system", EventType.ERROR, error=as_text(part.get("content")), timestamp=when)
    elif act := _act(part):
        transcript.add(act, timestamp=when)


def _act(part: JsonObject) -> Act | None:
    """None for bookkeeping, such as a change of settings."""
    kind, content = label(part, "part_kind") or "", first(part, "content", "transcript")
    tool, call_id = label(part, "tool_name"), label(part, "tool_call_id")
    if kind.endswith("tool-call"):
        arguments = first(part.get("args"), "args_json", "args_dict") or part.get("args")  # wrapped in early versions
        return Act(Kind.CALL, "assistant", embedded(arguments), tool=tool, call_id=call_id)
    if kind.endswith("tool-return") or kind in RETRIES:
        failed = kind in RETRIES or part.get("outcome") in FAILED
        return acts.result(part.get("content"), tool=tool, call_id=call_id, flagged=failed or None)
    if kind == "thinking":
        content = content or first(part.get("provider_details"), "raw_content")
        return Act(Kind.THINK, "assistant", _text(content)) if content else None
    role = SPEAKERS.get(kind) or label(part, "speaker") or "system"
    return Act(Kind.SAY, role, _text(content)) if content else None


def _text(content: Json) -> str:
    items = (item for item in listed(content) if label(item, "kind") != "cache-point")
    return "\n".join(
        item if isinstance(item, str) else label(item, "content") or attachments.described(item) or as_text(item)
        for item in items
    )


KEYS = ("parts", "kind", "part_kind")
LIST_KEYS = ("messages", "all_messages", "new_messages", "message_history", "history")
FORMATS = message_lists.formats(NAME, KEYS, is_message, LIST_KEYS, add)
