"""OpenAI's chat messages, its Responses items and Anthropic's messages, as the events of a trajectory."""

from collections.abc import Iterable, Iterator

from errorhub_client.rules.tool_errors import NO_MESSAGE, is_error
from errorhub_client.rules.values import as_text, embedded
from errorhub_client.shapes import Json, JsonObject

ROLES = ("system", "developer", "user", "assistant")
TEXT_TYPES = ("text", "input_text", "output_text", "refusal")
THOUGHT_TYPES = ("thinking", "redacted_thinking", "reasoning")
CALL_TYPES, RESULT_TYPES = ("tool_use", "_call"), ("tool_result", "_call_output")
# Responses items that are neither a message, a thought, a call nor a result.
SILENT_TYPES = ("mcp_list_tools", "mcp_approval_request", "mcp_approval_response", "item_reference", "compaction")
# The provider runs these itself, and no item answers them.
HOSTED_TYPES = ("web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call", "mcp_call")
ID_KEYS = ("call_id", "tool_call_id", "tool_use_id", "id")


def steps_of(messages: Iterable[Json]) -> list[JsonObject]:
    """Raises ValueError for what is no message, since a call that went unread could pass a run."""
    steps: list[JsonObject] = []
    tools: dict[str, str] = {}
    for number, message in enumerate(messages):
        if not isinstance(message, dict) or not (made := list(_of_message(message))):
            raise ValueError(f"item {number} is not a message of OpenAI's or Anthropic's")
        for step in filter(None, made):
            if step["event_type"] == "tool.call":
                tools[step["event_id"]] = step["input"]["tool"]
            elif step["event_type"] == "tool.result":
                step["agent_name"] = tools.get(step["parent_event_id"]) or step["agent_name"]
            steps.append(step)
    return steps


def _of_message(message: JsonObject) -> Iterator[JsonObject | None]:
    """None stands for a part that is known, and is no step."""
    role, content = message.get("role"), message.get("content")
    if role in ("tool", "function"):
        yield _result(message, content)
    elif role in ROLES and "parts" not in message:
        steps = _joined(_parts(message), role) or [_said(role, None)]
        if reason := message.get("finish_reason") or message.get("stop_reason"):
            steps[-1]["metadata"] = {"finish_reason": reason}
        yield from steps
    elif role is None and _type(message) in SILENT_TYPES:
        yield None
    elif role is None and _type(message).endswith((*CALL_TYPES, *RESULT_TYPES, *THOUGHT_TYPES)):
        yield None  # a thought may have no words
        yield from _joined([message], "assistant")


def _parts(message: JsonObject) -> list[Json]:
    content = message.get("content") or message.get("refusal")
    calls = [*(message.get("tool_calls") or []), *filter(None, [message.get("function_call")])]
    parts = content if isinstance(content, list) else [content] if content else []
    return [
        *parts,
        *({**call, **(call.get("function") or call.get("custom") or {}), "type": "_call"} for call in calls),
    ]


def _joined(parts: list[Json], role: str) -> list[JsonObject]:
    """Neighbouring texts are one step, and a text is one step with the call that follows it."""
    steps: list[JsonObject] = []
    texts: list[str] = []
    for part in parts:
        kind = _type(part)
        if kind.endswith(CALL_TYPES):
            steps += _call(part, role, "\n".join(texts) or None)
        elif kind.endswith(RESULT_TYPES) or kind in THOUGHT_TYPES:
            steps += [_said(role, "\n".join(texts))] if texts else []
            steps += (
                _thought(part, role) if kind in THOUGHT_TYPES else [_result(part, _first(part, "output", "content"))]
            )
        elif isinstance(part, dict) and (not kind or "call" in kind or "result" in kind):
            raise ValueError("a message has a part of an unknown kind")
        else:
            texts += filter(None, [_text(part) if kind in TEXT_TYPES else f"[{kind}]" if kind else as_text(part)])
            continue
        texts = []
    return [*steps, _said(role, "\n".join(texts))] if texts else steps


def _call(asked: JsonObject, role: str, preface: str | None) -> list[JsonObject]:
    tool = asked.get("name") or _type(asked).removesuffix("_call")
    if not isinstance(tool, str) or not tool:
        raise ValueError("a tool call has no name")
    sent = {"tool": tool, "arguments": embedded(_first(asked, "arguments", "input", "action", "queries", "code"))}
    call = {"agent_name": role, "event_type": "tool.call", "event_id": _id(asked), "input": sent, "output": preface}
    outcome = _first(asked, "output", "result", "results", "outputs", "error", "status")
    return [call, _result(asked, outcome)] if _type(asked) in HOSTED_TYPES else [call]


def _result(holder: JsonObject, content: Json) -> JsonObject:
    if isinstance(content, list) and content and all(_type(block) in TEXT_TYPES for block in content):
        content = "\n".join(filter(None, map(_text, content)))
    has_failed = holder.get("error") or holder.get("status") in ("error", "failed") or _type(content).endswith("_error")
    step = {"agent_name": holder.get("name") or "tool", "event_type": "tool.result", "parent_event_id": _id(holder)}
    if is_error(content, True if has_failed else holder.get("is_error")):
        return step | {"error": as_text(content or holder.get("error")) or NO_MESSAGE}
    return step | {"output": content}


def _thought(part: JsonObject, role: str) -> list[JsonObject]:
    words = part.get("thinking") or "\n".join(map(_text, part.get("summary") or part.get("content") or []))
    return [{"agent_name": role, "event_type": "reflection", "output": words}] if words else []


def _said(role: str, text: str | None) -> JsonObject:
    return {"agent_name": role, "event_type": "agent.step", "output": text}


def _type(part: Json) -> str:
    return str(part.get("type") or "") if isinstance(part, dict) else ""


def _text(part: JsonObject) -> str:
    return as_text(_first(part, "text", "refusal"))


def _id(holder: JsonObject) -> Json:
    return _first(holder, *ID_KEYS) or holder.get("name")  # OpenAI's older function calls have no id


def _first(holder: JsonObject, *keys: str) -> Json:
    return next((holder[key] for key in keys if holder.get(key) is not None), None)
