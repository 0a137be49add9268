"""OpenAI's chat completions."""

from errorhub_client.replay.apis.api import Act, Api, Place, mapping, numbered, parsed, said, text_of, with_directive
from errorhub_client.shapes import Json, JsonObject

DONE = "[DONE]"
THOUGHTS = ("reasoning_content", "reasoning")
WHOLE = ("role", "id", "type", "name", "finish_reason", "format")  # some servers repeat these in every chunk


class Chat(Api):
    name, route, history = "chat", "/chat/completions", "messages"

    def asked(self, request: JsonObject) -> list[Act]:
        return [act for n, message in numbered(request["messages"]) for act in _acts(message, ("messages", n))]

    def answered(self, reply: JsonObject) -> list[Act]:
        choices = numbered(reply.get("choices"))
        return [
            act for n, choice in choices for act in _acts(mapping(choice.get("message")), ("choices", n, "message"))
        ]

    def stop_reason(self, reply: JsonObject) -> str | None:
        return next((choice.get("finish_reason") for _, choice in numbered(reply.get("choices"))), None)

    def begins(self, event: JsonObject) -> bool:
        return any("delta" in choice for _, choice in numbered(event.get("choices"))) or event.get("choices") == []

    def assembled(self, events: list[JsonObject]) -> JsonObject:
        reply: JsonObject = {"choices": []}
        for event in events:
            reply |= {key: value for key, value in event.items() if value and key not in ("choices", "obfuscation")}
            _add(reply, {"choices": event.get("choices")})
        for _, choice in numbered(reply["choices"]):
            choice["message"] = {"role": "assistant", "content": None} | mapping(choice.pop("delta", None))
            for _, call in numbered(choice["message"].get("tool_calls")):
                call.pop("index", None)
        return reply | {"object": "chat.completion"}

    def streamed(self, reply: JsonObject, request: JsonObject) -> list[Json]:
        head = {key: value for key, value in reply.items() if key != "usage"} | {"object": "chat.completion.chunk"}
        events = []
        for index, choice in numbered(reply.get("choices")):
            delta = dict(mapping(choice.get("message")))
            if calls := numbered(delta.get("tool_calls")):
                delta["tool_calls"] = [call | {"index": number} for number, call in calls]
            for piece, reason in [(delta, None), ({}, choice.get("finish_reason"))]:
                events.append(head | {"choices": [{"index": index, "delta": piece, "finish_reason": reason}]})
        if mapping(request.get("stream_options")).get("include_usage") and reply.get("usage"):
            events.append(head | {"choices": [], "usage": reply["usage"]})
        return [*events, DONE]

    def directed(self, request: JsonObject, directive: str) -> JsonObject:
        return request | {"messages": with_directive(request["messages"], directive, "text")}


def _acts(message: JsonObject, at: Place) -> list[Act]:
    role, content = str(message.get("role") or "assistant"), message.get("content")
    if role in ("tool", "function"):
        return [
            Act("result", "tool", text_of(content), (*at, "content"), message.get("name"), message.get("tool_call_id"))
        ]
    acts = [Act("think", role, text_of(message[key]), (*at, key)) for key in THOUGHTS if message.get(key)][:1]
    acts += said(role, content, (*at, "content")) or said(role, message.get("refusal"), (*at, "refusal"))
    for number, call in numbered(message.get("tool_calls")):
        kind, key = ("custom", "input") if call.get("custom") else ("function", "arguments")
        made, place = mapping(call.get(kind)), (*at, "tool_calls", number, kind, key)
        acts.append(Act("call", role, parsed(made.get(key)), place, made.get("name"), call.get("id")))
    if made := mapping(message.get("function_call")):
        place = (*at, "function_call", "arguments")
        acts.append(Act("call", role, parsed(made.get("arguments")), place, made.get("name")))
    return acts


def _add(whole: JsonObject, piece: JsonObject) -> None:
    for key, value in piece.items():
        known = whole.get(key)
        if isinstance(value, dict):
            whole[key] = mapping(known)
            _add(whole[key], value)
        elif isinstance(value, list):
            items = whole[key] = known if isinstance(known, list) else []
            for _, item in numbered(value):
                target = next((old for old in reversed(items) if _continues(item, old)), None)
                if target is None:
                    items.append(target := {})
                _add(target, item)
        elif isinstance(value, str) and isinstance(known, str):
            whole[key] = (known or value) if key in WHOLE else known + value
        elif value is not None or key not in whole:
            whole[key] = value


def _continues(item: JsonObject, old: JsonObject) -> bool:
    """Some servers give every tool call the index 0, and tell them apart by their ids."""
    is_another = item.get("id") and item["id"] != old.get("id") and mapping(item.get("function")).get("name")
    return "index" in item and item["index"] == old.get("index") and not is_another
