"""The Vercel AI SDK's UIMessage, in which one part holds a call and its result. A ModelMessage is a chat message."""

from itertools import groupby

from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import loose, message_lists, messages, parts, tokens
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.parts import type_of
from apps.ingest.formats.transcript import Transcript

NAME = "Vercel AI SDK"
FRAMEWORK = "vercel-ai-sdk"
DATA = "data-"


def is_message(value: Json) -> bool:
    if not label(value, "role"):
        return False
    own = (type_of(part) == "step-start" or _is_tool(part) for part in _own_parts(value))
    return "toolInvocations" in value or any(own)


def add(transcript: Transcript, chat: list[JsonObject], around: JsonObject) -> JsonObject:
    for act in messages.prompt_of(around):
        transcript.add(act)
    for message in chat:
        when = loose.moment(first(message, "createdAt") or first(message.get("metadata"), "createdAt"))
        transcript.spend(*tokens.counts(first(message.get("metadata"), "totalUsage", "usage")))
        for is_data, group in groupby(_parts(message), lambda part: type_of(part).startswith(DATA)):
            if is_data:
                for part in group:
                    shown = {type_of(part).removeprefix(DATA): part.get("data")}
                    transcript.step("system", EventType.OBSERVATION, output=shown, timestamp=when)
            elif content := [plain for part in group for plain in model_parts(part)]:
                for act in messages.acts_of({"role": message.get("role"), "content": content}):
                    transcript.add(act, timestamp=when)
    models = (label(holder, "model", "modelId") for holder in (around, *(message.get("metadata") for message in chat)))
    return {"framework": FRAMEWORK, "model": next(filter(None, models), None)}


def _own_parts(message: JsonObject) -> list[Json]:
    return listed(first(message, "parts") or first(message.get("content"), "parts"))  # Mastra nests them


def _parts(message: JsonObject) -> list[Json]:
    """Version 4 has the same twice, as parts and as fields, and before 4.2 only the fields."""
    files = [mapping(file) | {"type": "file"} for file in listed(message.get("experimental_attachments"))]
    if own := _own_parts(message):
        return own + files
    thought = [{"type": "reasoning", "text": text} for text in listed(message.get("reasoning"))]
    calls = [{"type": "tool-invocation", "toolInvocation": call} for call in listed(message.get("toolInvocations"))]
    return [*thought, *calls, *listed(message.get("content")), *files]


def _is_tool(part: Json) -> bool:
    kind = type_of(part)
    return kind in ("tool-invocation", "dynamic-tool") or (kind.startswith("tool-") and "state" in part)


def model_parts(part: Json) -> list[Json]:
    """What a ModelMessage would hold in its place."""
    kind = type_of(part)
    if kind in ("source", "source-url", "source-document"):
        source = first(part, "source") or part
        return [" ".join(["Source:", *filter(None, (label(source, key) for key in ("title", "url", "filename")))])]
    if not _is_tool(part):
        return [] if kind == "step-start" else [part]
    use = mapping(part.get("toolInvocation")) or part
    names = {
        "toolCallId": use.get("toolCallId"),
        "toolName": label(use, "toolName") or str(part["type"])[len("tool-") :],
    }
    call = {"type": "tool-call", "input": next((use[key] for key in ("input", "args", "rawInput") if key in use), None)}
    state, approval = use.get("state"), use.get("approval")
    if state == "output-error":
        outcome = {"output": use.get("errorText"), "isError": True}
    elif state == "output-denied" or first(approval, "approved") is False:
        outcome = {"output": {"type": "execution-denied", "reason": first(approval, "reason")}}
    elif use.keys() & {"output", "result"}:
        outcome = {"output": first(use, *parts.RESULT_KEYS)}
    else:
        return [call | names]
    return [call | names, {"type": "tool-result", **names, **outcome}]


KEYS = ("parts", "toolInvocations", "toolCallId", "finishReason")
FORMATS = message_lists.formats(NAME, KEYS, is_message, ("messages", "uiMessages"), add)
