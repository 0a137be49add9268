"""Messages to acts. Providers' dialects get mixed in one file, so each message and each part is told by its own shape.

It knows OpenAI's chat messages and Responses items, Anthropic's blocks, OpenTelemetry's gen_ai parts, and the forms of
Gemini, Bedrock, LangChain and the Vercel AI SDK.
"""

from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.ingest.formats import parts
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.parts import type_of

plain = parts.plain

ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "gpt": "assistant", "function": "tool"}
ROLES |= {role: role for role in ("system", "developer", "user", "assistant", "tool")}

BODY_KEYS = ("content", "contents", "parts", "text", "value", "message", "refusal")
CALLS_KEYS = ("tool_calls", "toolCalls", "invalid_tool_calls", "function_call")
AGENT_KEYS = ("sender", "agent_name", "agent")
REASONING_KEYS = ("reasoning_content", "reasoning", "thinking", "reasoning_details", "thinking_blocks")
STOP_KEYS = ("finish_reason", "stop_reason", "finishReason", "stopReason", "done_reason")
FEEDBACK_KEYS = ("promptFeedback", "prompt_feedback")

# Where a request or a reply keeps its messages.
HISTORY_KEYS = ("messages", "contents", "input", "choices", "candidates", "generations", "output", "message")
PROMPT_KEYS = ("system", "instructions", "system_instruction", "systemInstruction")


def is_message(value: Json) -> bool:
    if not isinstance(value, dict):
        return False
    value = _unwrapped(value)
    has_speaker = label(value, "role", "from") or type_of(value) in ROLES
    return bool(has_speaker and value.keys() & {*BODY_KEYS, *CALLS_KEYS}) or parts.is_item(value)


def acts_of(message: JsonObject, role: str = "assistant") -> list[Act]:
    """At least one act, so that an empty reply is a step too."""
    message = _unwrapped(message)
    if parts.is_item(message):
        return parts.acts_of(message, role) or [Act(Kind.THINK, role)]
    given = label(message, "role", "from") or (type_of(message) if type_of(message) in ROLES else role)
    role, body = ROLES.get(given.lower(), given), first(message, *BODY_KEYS)
    pieces = [as_text(body)] if isinstance(body, dict) and not parts.is_part(body) else parts.split(body)
    found = [act for part in pieces for act in parts.acts_of(part, role)]
    if role == "tool":
        if all(act.role == "tool" and act.kind is not Kind.RESULT for act in found):
            return [parts.result(message, body)]
        for act in found:
            act.call_id = act.call_id or label(message, *parts.CALL_ID_KEYS)
        return found
    found = _with_asides(found, message, role)
    asked = [call for key in CALLS_KEYS for call in listed(embedded(message.get(key)))]
    asked = asked or listed(first(message.get("additional_kwargs"), "tool_calls", "function_call"))  # LangChain's
    calls = [parts.call(mapping(call), role) for call in asked]
    listed_again = {call.call_id for call in calls if call.call_id}  # LangChain also keeps the provider's blocks
    found = [act for act in found if act.kind is not Kind.CALL or act.call_id not in listed_again]
    found = joined(found + calls) or [Act(Kind.SAY, role)]
    for act in found:
        act.name = label(message, "name", *(AGENT_KEYS if role == "assistant" else ()))
    if stop := stop_reason(message):
        found[-1].metadata["finish_reason"] = stop
    return found


def conversation(value: Json, role: str) -> list[Act]:
    """The acts in a whole request or reply. `role` spoke whatever names no speaker."""
    return within(value) or [act for part in parts.split(value) for act in parts.acts_of(part, role)]


def within(value: Json) -> list[Act]:
    """Like `conversation`, but empty unless the value holds messages."""
    value = embedded(value)
    if is_message(value):
        return acts_of(value)
    if isinstance(value, list):
        held = [within(item) for item in value]
        if not any(held):
            return []
        found = [act for item, own in zip(value, held, strict=True) for act in own or parts.acts_of(item, "assistant")]
        return [act for act in found if not is_blank_thought(act)] or [Act(Kind.SAY, "assistant")]
    if not isinstance(value, dict):
        return []
    found = [act for key in (*HISTORY_KEYS, "content") for act in within(value.get(key))]
    is_response = value.get("object") == "response"
    if is_response and (error := first(value, "error")):
        found.append(Act(Kind.SAY, "assistant", error_text(error), failed=True))
    if stop := stop_reason(value):
        if not found and (is_response or value.keys() & {"candidates", *FEEDBACK_KEYS}):
            found = [Act(Kind.SAY, "assistant")]  # it was blocked or cut off before its first word
        if found:
            found[-1].metadata["finish_reason"] = stop
    return found and prompt_of(value) + found


def is_blank_thought(act: Act) -> bool:
    """Of reasoning that is encrypted, or an item that only lists tools."""
    return act.kind is Kind.THINK and not act.content


def stop_reason(reply: JsonObject) -> str | None:
    """Why a model stopped, in lower case."""
    reason = (
        label(reply.get("incomplete_details"), "reason")
        or label(reply, *STOP_KEYS)
        or label(reply.get("response_metadata"), *STOP_KEYS)
        or label(next(iter(listed(reply.get("candidates"))), None), *STOP_KEYS)
        or label(first(reply, *FEEDBACK_KEYS), "blockReason", "block_reason")
    )
    return reason and reason.lower()


def error_text(error: Json) -> str:
    """Providers give an error as a code and a message."""
    message = label(error, "message")
    return ": ".join(filter(None, [label(error, "code", "type", "name"), message])) if message else as_text(error)


def prompt_of(request: JsonObject) -> list[Act]:
    """Most providers keep the system prompt beside the messages."""
    prompt = first(request, *PROMPT_KEYS) or first(request.get("config"), *PROMPT_KEYS)
    return [Act(Kind.SAY, "system", plain(first(prompt, "parts") or prompt))] if prompt else []


def _unwrapped(message: JsonObject) -> JsonObject:
    """LangChain wraps a message's fields, and names its role by a class."""
    if "lc" in message and isinstance(fields := message.get("kwargs"), dict):
        class_name = str(next(reversed(listed(message.get("id"))), ""))
        return {"role": class_name.removesuffix("Chunk").removesuffix("Message").lower(), **fields}
    if type_of(message) in ROLES and isinstance(fields := message.get("data"), dict):
        return {"role": type_of(message), **fields}
    return message


def _with_asides(found: list[Act], message: JsonObject, role: str) -> list[Act]:
    """Reasoning and a refusal may stand beside the content, and may repeat it."""
    beside = mapping(message.get("additional_kwargs")) | message
    said = [act.content for act in found if act.kind is Kind.SAY]
    reasoning = first(beside, *REASONING_KEYS)
    thought = parts.thought_in(reasoning) or (as_text(reasoning) if _is_structured(reasoning) else None)
    if thought and thought not in (act.content for act in found if act.kind is Kind.THINK):
        found = [Act(Kind.THINK, role, thought), *found]
    refusal = first(beside, "refusal") or label(message.get("stop_details"), "explanation")
    return [*found, Act(Kind.SAY, role, refusal)] if isinstance(refusal, str) and refusal not in said else found


def _is_structured(reasoning: Json) -> bool:
    """An agent's own notes in fields of their own, as opposed to a provider's block that has no words."""
    return any(isinstance(item, dict) and not type_of(item) for item in listed(reasoning))


def joined(found: list[Act]) -> list[Act]:
    """Neighbouring texts are one step, and a text is one step with the call that follows it."""
    steps: list[Act] = []
    texts: list[str] = []
    for act, following in zip(found, [*found[1:], None], strict=False):
        if act.kind is Kind.SAY:
            texts.append(act.content)
            if following and following.kind in (Kind.SAY, Kind.CALL) and following.role == act.role:
                continue
            act.content = "\n".join(texts)
        elif texts:
            act.preface = "\n".join(texts)
        texts = []
        steps.append(act)
    return steps
