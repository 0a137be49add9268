"""Anthropic's messages."""

import json

from errorhub_client.replay.apis.api import Act, Api, Place, extended, mapping, numbered, parsed, said, text_of
from errorhub_client.shapes import Json, JsonObject


class Messages(Api):
    name, route, history = "messages", "/messages", "messages"

    def asked(self, request: JsonObject) -> list[Act]:
        acts = [act for n, message in numbered(request["messages"]) for act in _acts(message, ("messages", n))]
        return said("system", request.get("system"), ("system",)) + acts

    def answered(self, reply: JsonObject) -> list[Act]:
        return _acts(reply, ())

    def stop_reason(self, reply: JsonObject) -> str | None:
        return reply.get("stop_reason")

    def begins(self, event: JsonObject) -> bool:
        return event.get("type") == "message_start"

    def assembled(self, events: list[JsonObject]) -> JsonObject:
        reply: JsonObject = {}
        blocks: dict[str, JsonObject] = {}
        for event in events:
            kind, index, delta = event.get("type"), str(event.get("index")), mapping(event.get("delta"))
            if kind == "message_start":
                reply |= mapping(event.get("message"))
            elif kind == "content_block_start":
                blocks[index] = dict(mapping(event.get("content_block")))
            elif kind == "content_block_delta":
                _add(blocks.setdefault(index, {}), delta)
            elif kind == "message_delta":
                counts = {key: count for key, count in mapping(event.get("usage")).items() if count is not None}
                reply |= delta | {"usage": mapping(reply.get("usage")) | counts}
            elif kind == "error":
                reply["error"] = event.get("error")
        for block in blocks.values():
            if written := block.pop("partial_json", None):
                block["input"] = parsed(written)
        return reply | {"content": list(blocks.values())}

    def streamed(self, reply: JsonObject, request: JsonObject) -> list[Json]:
        events: list[Json] = [{"type": "message_start", "message": reply | {"content": [], "stop_reason": None}}]
        for index, block in numbered(reply.get("content")):
            blank, deltas = _pieces(block)
            events.append({"type": "content_block_start", "index": index, "content_block": block | blank})
            events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
            events.append({"type": "content_block_stop", "index": index})
        stop = {key: reply.get(key) for key in ("stop_reason", "stop_sequence")}
        usage = {"output_tokens": self.tokens(reply)[1]}
        return [*events, {"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]

    def directed(self, request: JsonObject, directive: str) -> JsonObject:
        return request | {"system": extended(request.get("system"), directive, "text")}


def _acts(message: JsonObject, at: Place) -> list[Act]:
    role, content = str(message.get("role") or "assistant"), message.get("content")
    if not isinstance(content, list):
        return said(role, content, (*at, "content"))
    acts: list[Act] = []
    for number, block in numbered(content):
        kind, place = str(block.get("type")), (*at, "content", number)
        if kind.endswith("tool_use"):
            acts.append(Act("call", role, block.get("input"), (*place, "input"), block.get("name"), block.get("id")))
        elif kind.endswith("tool_result"):
            result, answers = text_of(block.get("content")), block.get("tool_use_id")
            acts.append(Act("result", "tool", result, (*place, "content"), None, answers, block.get("is_error")))
        elif kind.endswith("thinking"):
            acts += (
                [Act("think", role, text_of(block["thinking"]), (*place, "thinking"))] if block.get("thinking") else []
            )
        elif acts and acts[-1].kind == "say":  # neighbouring blocks are one message
            acts[-1].content += f"\n{text_of(block)}"
            acts[-1].place = (*at, "content")
        else:
            acts += said(role, block, (*place, "text"))
    return acts


def _add(block: JsonObject, delta: JsonObject) -> None:
    for key, piece in delta.items():
        if key == "citation":
            block["citations"] = [*(block.get("citations") or []), piece]
        elif key != "type" and isinstance(piece, str):
            block[key] = text_of(block.get(key)) + piece


def _pieces(block: JsonObject) -> tuple[JsonObject, list[JsonObject]]:
    """What the block's start leaves blank, and the deltas that fill it."""
    if "input" in block:
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
    keys = [key for key in ("text", "thinking", "signature") if key in block]
    return dict.fromkeys(keys, ""), [{"type": f"{key}_delta", key: block[key]} for key in keys]
