"""The Vercel AI SDK's result of `generateText`, or the steps of that or of `streamText`."""

from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose, message_lists, messages, tokens
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.parts import type_of
from apps.ingest.formats.readers import vercel_ui
from apps.ingest.formats.transcript import Transcript


def is_step(value: Json) -> bool:
    if not isinstance(value, dict) or "finishReason" not in value or "steps" in value:
        return False
    return "toolResults" in value or (isinstance(value.get("content"), list) and "response" in value)


def add(transcript: Transcript, steps: list[JsonObject], result: JsonObject) -> JsonObject:
    for act in _prompt(steps[0].get("request") if steps else None, result):
        transcript.add(act)
    for step in steps:
        transcript.spend(*tokens.counts(step.get("usage")))
        found = messages.acts_of({"role": "assistant", "content": _content(step)})
        last_said = next((act for act in reversed(found) if act.kind is not Kind.RESULT), found[-1])
        last_said.metadata["finish_reason"] = messages.stop_reason(step)
        for act in found:
            transcript.add(act, timestamp=loose.moment(first(step.get("response"), "timestamp")))
    models = (label(step.get("response"), "modelId") for step in steps)
    return {
        "framework": vercel_ui.FRAMEWORK,
        "model": next(filter(None, models), None),
        "metadata": {"finish_reason": messages.stop_reason(steps[-1]) if steps else None},
    }


def _prompt(request: Json, result: JsonObject) -> list[Act]:
    """The SDK keeps it only as the request that it sent to the provider."""
    sent = messages.within(first(request, "body")) or messages.within(request)
    return sent or messages.conversation(first(result, "prompt"), "user")


def _content(step: JsonObject) -> list[Json]:
    if not isinstance(content := step.get("content"), list):  # version 4
        calls = [mapping(call) | {"type": "tool-call"} for call in listed(step.get("toolCalls"))]
        results = [mapping(result) | {"type": "tool-result"} for result in listed(step.get("toolResults"))]
        return [{"type": "reasoning", "text": step.get("reasoning")}, step.get("text"), *calls, *results]
    # An Error becomes {} in JSON. What the model was told of it is in the response's messages.
    history = listed(first(step.get("response"), "messages"))
    told = {label(part, "toolCallId"): part for message in history for part in listed(first(message, "content"))}
    return [plain for part in content for plain in vercel_ui.model_parts(_with_error(part, told))]


def _with_error(part: Json, told: dict[str | None, Json]) -> Json:
    if type_of(part) == "tool-error" and type_of(result := told.get(label(part, "toolCallId"))) == "tool-result":
        return result
    return loose.without(part, "error") if type_of(part) == "tool-call" else part  # an invalid call has it too


FORMATS = message_lists.formats(vercel_ui.NAME, vercel_ui.KEYS, is_step, ("steps",), add)
