"""What the APIs have in common. Many servers imitate them loosely, so no field is taken for granted."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, TypeAlias

from errorhub_client.shapes import Json, JsonObject

INSTRUCTORS = ("system", "developer")

Place: TypeAlias = tuple[str | int, ...]


@dataclass
class Act:
    """One thing that was said or done in a request or a reply."""

    kind: Literal["say", "think", "call", "result"]
    role: str
    content: Json  # the text, or a call's arguments
    place: Place  # of that content in the request or the reply
    tool: str | None = None
    call_id: str | None = None
    failed: bool | None = None  # what the API says of a result, if it says anything


class Api(ABC):
    name: str
    route: str
    history: str  # the request's field that holds the conversation

    def serves(self, path: str, body: JsonObject) -> bool:
        return path.rstrip("/").endswith(self.route) and isinstance(body.get(self.history), list)

    @abstractmethod
    def asked(self, request: JsonObject) -> list[Act]: ...

    @abstractmethod
    def answered(self, reply: JsonObject) -> list[Act]: ...

    @abstractmethod
    def stop_reason(self, reply: JsonObject) -> str | None:
        """None for a reply that was cut off on its way."""

    @abstractmethod
    def begins(self, event: JsonObject) -> bool:
        """Whether a stream of this API starts with the event."""

    @abstractmethod
    def assembled(self, events: list[JsonObject]) -> JsonObject:
        """The reply that a stream amounts to, as far as it got."""

    @abstractmethod
    def streamed(self, reply: JsonObject, request: JsonObject) -> list[Json]:
        """Events that amount to the reply."""

    @abstractmethod
    def directed(self, request: JsonObject, directive: str) -> JsonObject:
        """The request, with the directive at the end of its system prompt."""

    def tokens(self, reply: JsonObject) -> tuple[int, int]:
        """Read and written. Anthropic counts cached input apart."""
        usage = mapping(reply.get("usage"))

        def count(*keys: str) -> int:
            return sum(usage[key] for key in keys if isinstance(usage.get(key), int))

        read = count("prompt_tokens") or count("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
        return read, count("completion_tokens") or count("output_tokens")


def conversation(request: JsonObject) -> JsonObject:
    """The request without what a fix may change: the system prompt, the tools and the settings.

    An instruction leaves a null in its place, so that the other messages keep their numbers.
    """
    kept = {key: request[key] for key in ("messages", "input") if key in request}
    return {
        key: [None if mapping(item).get("role") in INSTRUCTORS else item for item in items]
        if isinstance(items, list)
        else items
        for key, items in kept.items()
    } or request


def mapping(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}


def numbered(items: Json) -> list[tuple[int, JsonObject]]:
    return [(n, item) for n, item in enumerate(items if isinstance(items, list) else []) if isinstance(item, dict)]


def text_of(content: Json) -> str:
    """An image or a file is only named."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if isinstance(content, dict) and "type" in content:
        return text_of(content.get("text", content.get("refusal", f"[{content['type']}]")))
    return content if isinstance(content, str) else "" if content is None else json.dumps(content)


def said(role: Json, content: Json, place: Place) -> list[Act]:
    return [Act("say", str(role), text, place)] if (text := text_of(content)) else []


def parsed(arguments: Json) -> Json:
    try:
        return json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return arguments


def extended(content: Json, text: str, part_type: str) -> Json:
    if isinstance(content, list):
        return [*content, {"type": part_type, "text": text}]
    return f"{content}\n\n{text}" if content else text


def with_directive(messages: list[Json], directive: str, part_type: str) -> list[Json]:
    """It goes into the last of the instructions that open the conversation."""
    count = next((n for n, item in enumerate(messages) if mapping(item).get("role") not in INSTRUCTORS), len(messages))
    last = messages[count - 1] if count else {"role": "system"}
    directed = last | {"content": extended(last.get("content"), directive, part_type)}
    return [*messages[: max(count - 1, 0)], directed, *messages[count:]]
