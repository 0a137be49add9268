"""AG2 and AutoGen 0.2: a ChatResult, or a chat's messages. Roles are as one agent saw them, so only names count."""

import re

from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import loose, message_lists, messages
from apps.ingest.formats.acts import Kind
from apps.ingest.formats.format import DocumentFormat
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.readers.chat import TIME_KEYS
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.transcript import Transcript

NAME = "AG2"

RAN_CODE = re.compile(r"exitcode: -?[0-9]+ \(execution (succeeded|failed)\)")
PROXY = re.compile(r"user[_ ]?proxy", re.IGNORECASE)


def is_message(value: Json) -> bool:
    """Most of its messages are plain OpenAI ones, and it takes only one of these to tell the list."""
    if not isinstance(value, dict) or "role" not in value:
        return False
    has_results = value["role"] == "tool" and "tool_responses" in value
    return has_results or bool(_ran_code(value) or PROXY.match(label(value, "name") or ""))


def is_result(document: Json) -> bool:
    return isinstance(document, dict) and document.keys() >= {"chat_history", "summary", "cost"}


def read_result(document: JsonObject, name: str, reading: Reading) -> None:
    records = message_lists.numbered(document["chat_history"], f"{name}: chat_history")
    message_lists.read(records, loose.without(document, "chat_history"), add, name, reading)


def add(transcript: Transcript, chat: list[JsonObject], result: JsonObject) -> JsonObject:
    names = list(dict.fromkeys(label(message, "name") for message in chat if message.get("role") != "function"))
    pair = [name for name in names if name]
    speaker = None
    for message in chat:
        # A call has no name. Of two agents, it is the one that did not speak last.
        other = next((name for name in pair if name != speaker), None) if len(pair) == 2 else None
        speaker = (label(message, "name") if message.get("role") != "function" else None) or other
        _add(transcript, message, speaker)
    spent = mapping(first(result.get("cost"), "usage_including_cached_inference"))
    models = {model: usage for model, usage in spent.items() if isinstance(usage, dict)}
    for usage in models.values():
        transcript.spend(usage.get("prompt_tokens"), usage.get("completion_tokens"), usage.get("cost"))
    return {"framework": "ag2", "trace_id": label(result, "chat_id"), "model": next(iter(models), None)}


def _add(transcript: Transcript, message: JsonObject, speaker: str | None) -> None:
    when = loose.moment(first(message, *TIME_KEYS))
    if ran := _ran_code(message):
        outcome = {"error" if ran[1] == "failed" else "output": message["content"]}
        transcript.step(speaker or "executor", EventType.OBSERVATION, **outcome, timestamp=when)
        return
    if message.get("content") == "None" and first(message, *messages.CALLS_KEYS):  # a group chat spells null so
        message = loose.without(message, "content")
    for each in listed(message.get("tool_responses")) or [message]:
        for act in messages.acts_of(mapping(each)):
            if act.kind is Kind.SAY and act.role == "assistant" and not transcript.first_request:
                act.role = "user"  # whoever opens the chat gives the task
            transcript.add(act, speaker, timestamp=when)


def _ran_code(message: JsonObject) -> re.Match[str] | None:
    content = message.get("content")
    return (
        RAN_CODE.match(content) if isinstance(content, str) and message.get("role") in ("user", "assistant") else None
    )


KEYS = ("chat_history", "summary", "human_input", "tool_responses")
FORMATS = [
    DocumentFormat(name=NAME, keys=KEYS, recognises=is_result, read=read_result),
    *message_lists.formats(NAME, KEYS, is_message, ("chat_history", "messages"), add),
]
