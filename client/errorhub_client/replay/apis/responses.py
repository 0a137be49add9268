"""OpenAI's Responses."""

from errorhub_client.replay.apis.api import (
    INSTRUCTORS,
    Act,
    Api,
    Place,
    extended,
    mapping,
    numbered,
    parsed,
    said,
    text_of,
    with_directive,
)
from errorhub_client.shapes import Json, JsonObject

ARGUMENTS = ("arguments", "input", "action", "operation", "queries", "code")  # by the kind of tool
UNFINISHED = (None, "queued", "in_progress")


class Responses(Api):
    name, route, history = "responses", "/responses", "input"

    def serves(self, path: str, body: JsonObject) -> bool:
        return path.rstrip("/").endswith(self.route)

    def asked(self, request: JsonObject) -> list[Act]:
        given, prompt = request.get("input"), said("system", request.get("instructions"), ("instructions",))
        if isinstance(given, str):
            return prompt + said("user", given, ("input",))
        return prompt + [act for n, item in numbered(given) for act in _acts(item, ("input", n))]

    def answered(self, reply: JsonObject) -> list[Act]:
        return [act for n, item in numbered(reply.get("output")) for act in _acts(item, ("output", n))]

    def stop_reason(self, reply: JsonObject) -> str | None:
        status = None if reply.get("status") in UNFINISHED else reply["status"]
        return mapping(reply.get("incomplete_details")).get("reason") or status

    def begins(self, event: JsonObject) -> bool:
        return str(event.get("type")).startswith("response.")

    def assembled(self, events: list[JsonObject]) -> JsonObject:
        reply: JsonObject = {}
        items: dict[str, JsonObject] = {}
        for event in events:
            reply |= mapping(event.get("response"))
            if "item" in event:
                items[str(event.get("output_index"))] = dict(mapping(event["item"]))
            elif event.get("type") == "response.output_text.delta":
                item = items.setdefault(str(event.get("output_index")), {"type": "message"})
                text = text_of(item.get("content")) + text_of(event.get("delta"))
                item["content"] = [{"type": "output_text", "text": text, "annotations": []}]
            elif event.get("type") == "error":
                reply["error"] = event.get("error") or {key: event.get(key) for key in ("code", "message")}
        return reply | {"output": reply.get("output") or list(items.values())}

    def streamed(self, reply: JsonObject, request: JsonObject) -> list[Json]:
        begun = reply | {"status": "in_progress", "output": []}
        events: list[JsonObject] = [{"type": "response.created", "response": begun}]
        for index, item in numbered(reply.get("output")):
            blank, middle = _pieces(item)
            events.append({"type": "response.output_item.added", "output_index": index, "item": item | blank})
            events += [event | {"output_index": index, "item_id": item.get("id")} for event in middle]
            events.append({"type": "response.output_item.done", "output_index": index, "item": item})
        events.append({"type": f"response.{reply.get('status') or 'completed'}", "response": reply})
        return [event | {"sequence_number": number} for number, event in enumerate(events)]

    def directed(self, request: JsonObject, directive: str) -> JsonObject:
        given = items_of(request)
        if not request.get("instructions") and given and mapping(given[0]).get("role") in INSTRUCTORS:
            return request | {"input": with_directive(given, directive, "input_text")}
        return request | {"instructions": extended(request.get("instructions"), directive, "input_text")}


def items_of(request: JsonObject) -> list[Json]:
    given = request.get("input") or []
    return given if isinstance(given, list) else [{"role": "user", "content": given}]


def _acts(item: JsonObject, at: Place) -> list[Act]:
    kind, call_id = str(item.get("type") or "message"), item.get("call_id") or item.get("id")
    if kind == "message":
        return said(item.get("role") or "assistant", item.get("content"), (*at, "content"))
    if kind == "reasoning":
        thought = text_of(item.get("summary")) or text_of(item.get("content"))
        return [Act("think", "assistant", thought, (*at, "summary"))] if thought else []
    if kind.endswith("_call_output"):
        return [Act("result", "tool", text_of(item.get("output")), (*at, "output"), None, call_id)]
    if not kind.endswith("_call"):
        return []
    key, tool = next((key for key in ARGUMENTS if key in item), "arguments"), item.get("name") or kind[: -len("_call")]
    acts = [Act("call", "assistant", parsed(item.get(key)), (*at, key), tool, call_id)]
    if result := item.get("error") or item.get("output"):  # of a tool that the provider ran
        acts.append(Act("result", "tool", text_of(result), (*at, "output"), tool, call_id, bool(item.get("error"))))
    return acts


def _pieces(item: JsonObject) -> tuple[JsonObject, list[JsonObject]]:
    """What the item's start leaves blank, and the events that fill it."""
    if item.get("type") == "function_call":
        written, name = item.get("arguments"), "response.function_call_arguments"
        done = {"type": f"{name}.done", "name": item.get("name"), "arguments": written}
        return {"arguments": ""}, [{"type": f"{name}.delta", "delta": written}, done]
    if item.get("type") != "message":
        return {}, []
    events: list[JsonObject] = []
    for index, part in numbered(item.get("content")):
        key, name = "refusal" if "refusal" in part else "text", f"response.{part.get('type')}"
        own: list[JsonObject] = [
            {"type": "response.content_part.added", "part": part | {key: ""}},
            {"type": f"{name}.delta", "delta": part.get(key), "logprobs": []},
            {"type": f"{name}.done", key: part.get(key), "logprobs": []},
            {"type": "response.content_part.done", "part": part},
        ]
        events += [event | {"content_index": index} for event in own]
    return {"content": []}, events
