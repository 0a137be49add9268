"""Messages to acts. Providers' dialects get mixed in one file, so each message and each part is told by its own shape.

It knows OpenAI's chat messages and Responses items, Anthropic's blocks, OpenTelemetry's gen_ai parts, and the forms of
Gemini, Bedrock, LangChain and the Vercel AI SDK that turn up inside traces. A shape unknown here stays as JSON.
"""

from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.ingest.formats import acts, loose
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.loose import first, label, listed, mapping

ROLES = {"human": "user", "ai": "assistant", "model": "assistant", "gpt": "assistant", "function": "tool"}
ROLES |= {role: role for role in ("system", "developer", "user", "assistant", "tool")}

BODY_KEYS = ("content", "contents", "parts", "text", "value", "message", "refusal")
CALLS_KEYS = ("tool_calls", "toolCalls", "invalid_tool_calls", "function_call")
CALL_ID_KEYS = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "id")
TOOL_KEYS = ("name", "toolName", "tool_name", "function_name")
ARGUMENT_KEYS = ("arguments", "input", "args", "parameters", "action", "queries", "code")
RESULT_KEYS = ("output", "result", "results", "response", "content")
AGENT_KEYS = ("sender", "agent_name", "agent")
STOP_KEYS = ("finish_reason", "stop_reason")

TEXT_TYPES = {"", "text", "input_text", "output_text", "summary_text", "reasoning_text", "refusal"}
THOUGHT_TYPES = {"thinking", "reasoning", "redacted_thinking"}
CALL_TYPES = ("tool_use", "_call", "tool-call")
RESULT_TYPES = ("tool_result", "_call_output", "_call_response", "tool-result")
# Gemini and Bedrock name a part by its one key.
CALL_WRAPPERS = ("function_call", "functionCall", "toolUse")
RESULT_WRAPPERS = ("function_response", "functionResponse", "toolResult")

# Where a request or a reply keeps its messages.
HISTORY_KEYS = ("messages", "contents", "input", "choices", "candidates", "generations", "output", "message")
PROMPT_KEYS = ("system", "instructions", "system_instruction", "systemInstruction")


def is_message(value: Json) -> bool:
    if not isinstance(value, dict):
        return False
    value = _unwrapped(value)
    has_speaker = label(value, "role", "from") or _type(value) in ROLES
    return bool(has_speaker and value.keys() & {*BODY_KEYS, *CALLS_KEYS}) or _is_item(value)


def acts_of(message: JsonObject, role: str = "assistant") -> list[Act]:
    """At least one act, so that an empty reply is a step too."""
    message = _unwrapped(message)
    if _is_item(message):
        return _part(message, role) or [Act(Kind.THINK, role)]
    given = label(message, "role", "from") or (_type(message) if _type(message) in ROLES else role)
    role, body = ROLES.get(given.lower(), given), first(message, *BODY_KEYS)
    parts = [as_text(body)] if isinstance(body, dict) and not _is_part(body) else _parts(body)
    found = [act for part in parts for act in _part(part, role)]
    if role == "tool":
        results = [act for act in found if act.kind is Kind.RESULT]
        if not results:
            return [_result(message, body)]
        for result in results:
            result.call_id = result.call_id or label(message, *CALL_ID_KEYS)
        return found
    if thought := first(message, "reasoning_content", "reasoning"):
        found.insert(0, Act(Kind.THINK, role, plain(thought)))
    calls = [_call(mapping(call), role) for key in CALLS_KEYS for call in listed(embedded(message.get(key)))]
    listed_again = {call.call_id for call in calls if call.call_id}  # LangChain also keeps the provider's blocks
    found = [act for act in found if act.kind is not Kind.CALL or act.call_id not in listed_again]
    found = _joined(found + calls) or [Act(Kind.SAY, role)]
    for act in found:
        act.name = label(message, "name", *(AGENT_KEYS if role == "assistant" else ()))
    if stop := label(message, *STOP_KEYS):
        found[-1].metadata["finish_reason"] = stop
    return found


def conversation(value: Json, role: str) -> list[Act]:
    """The acts in a whole request or reply. `role` spoke whatever names no speaker."""
    return within(value) or [act for part in _parts(value) for act in _part(part, role)]


def within(value: Json) -> list[Act]:
    """Like `conversation`, but empty unless the value holds messages."""
    value = embedded(value)
    if is_message(value):
        return acts_of(value)
    if isinstance(value, list):
        found = [within(item) for item in value]
        if not any(found):
            return []
        return [act for item, held in zip(value, found, strict=True) for act in held or _part(item, "assistant")]
    if not isinstance(value, dict):
        return []
    found_acts = [act for key in (*HISTORY_KEYS, "content") for act in within(value.get(key))]
    if found_acts and (stop := label(value, *STOP_KEYS)):
        found_acts[-1].metadata["finish_reason"] = stop
    return found_acts and prompt_of(value) + found_acts


def prompt_of(request: JsonObject) -> list[Act]:
    """Most providers keep the system prompt beside the messages."""
    prompt = first(request, *PROMPT_KEYS) or first(request.get("config"), *PROMPT_KEYS)
    return [Act(Kind.SAY, "system", plain(first(prompt, "parts") or prompt))] if prompt else []


def plain(value: Json) -> Json:
    """Blocks of text become text. Anything else stays as it is."""
    texts = [_text(block) for block in value] if isinstance(value, list) else []
    return "\n".join(filter(None, texts)) if texts and None not in texts else value


def _unwrapped(message: JsonObject) -> JsonObject:
    """LangChain wraps a message's fields, and names its role by a class."""
    if "lc" in message and isinstance(fields := message.get("kwargs"), dict):
        class_name = str(next(reversed(listed(message.get("id"))), ""))
        return {"role": class_name.removesuffix("Chunk").removesuffix("Message").lower(), **fields}
    if _type(message) in ROLES and isinstance(fields := message.get("data"), dict):
        return {"role": _type(message), **fields}
    return message


def _type(value: JsonObject) -> str:
    return (label(value, "type") or "").lower()


def _is_item(value: JsonObject) -> bool:
    """The Responses API lists calls, results and thoughts beside its messages."""
    kind = _type(value)
    return "role" not in value and (kind in THOUGHT_TYPES or kind.endswith(CALL_TYPES + RESULT_TYPES))


def _parts(body: Json) -> list[Json]:
    """Spans hold a list of parts as JSON in a string. A reply that is itself JSON stays the text that it was."""
    parsed = embedded(body)
    if isinstance(parsed, list) and parsed and all(_is_part(part) for part in parsed):
        return parsed
    return listed(body)


def _is_part(value: Json) -> bool:
    return isinstance(value, dict) and (
        _text(value) is not None or _is_item(value) or bool(value.keys() & {*CALL_WRAPPERS, *RESULT_WRAPPERS})
    )


def _text(block: Json) -> str | None:
    if not isinstance(block, dict) or _type(block) not in TEXT_TYPES or (not _type(block) and len(block) > 1):
        return None
    text = block.get("text", block.get("content", block.get("refusal")))
    return text if isinstance(text, str) else None


def _part(part: Json, role: str) -> list[Act]:
    if not isinstance(part, dict):
        return [Act(Kind.SAY, role, as_text(part))] if part not in loose.EMPTY else []
    kind = _type(part)
    if result := mapping(first(part, *RESULT_WRAPPERS)) or (kind.endswith(RESULT_TYPES) and part):
        return [_result(result, first(result, *RESULT_KEYS))]
    if call := mapping(first(part, *CALL_WRAPPERS)) or (kind.endswith(CALL_TYPES) and part):
        ran_at_provider = first(call, "output", "result", "results", "outputs", "error")
        return [_call(call, role), *([_result(call, ran_at_provider)] if ran_at_provider else [])]
    if kind in THOUGHT_TYPES or part.get("thought") is True:
        thought = first(part, "thinking", "text", "content", "summary")
        return [Act(Kind.THINK, role, plain(thought))] if thought else []
    text = _text(part) if kind else label(part, "text")
    return [] if text == "" else [Act(Kind.SAY, role, text or as_text(part))]


def _call(call: JsonObject, role: str) -> Act:
    function = mapping(first(call, "function", "custom")) or call
    tool = label(function, *TOOL_KEYS) or (_type(call).removesuffix("_call") if _type(call).endswith("_call") else None)
    arguments = next((function[key] for key in ARGUMENT_KEYS if function.get(key) is not None), None)
    return Act(Kind.CALL, role, embedded(arguments), tool=tool, call_id=label(call, *CALL_ID_KEYS))


def _result(holder: JsonObject, content: Json) -> Act:
    flagged = loose.flag(first(holder, "is_error", "isError"))
    content = plain(content)
    error = holder.get("error")
    if flagged is None and (error or holder.get("status") in ("error", "failed")):
        flagged = True
    return acts.result(
        acts.with_error(content, error) if isinstance(error, str | dict) else content,
        tool=label(holder, *TOOL_KEYS),
        call_id=label(holder, *CALL_ID_KEYS),
        flagged=flagged,
    )


def _joined(found: list[Act]) -> list[Act]:
    """Neighbouring texts are one step, and a text is one step with the call that follows it."""
    joined: list[Act] = []
    texts: list[str] = []
    for act, following in zip(found, [*found[1:], None], strict=False):
        if act.kind is Kind.SAY:
            texts.append(act.content)
            if following and following.kind in (Kind.SAY, Kind.CALL):
                continue
            act.content = "\n".join(texts)
        elif texts:
            act.preface = "\n".join(texts)
        texts = []
        joined.append(act)
    return joined
