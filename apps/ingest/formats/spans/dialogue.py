"""A model call's prompt and reply, from the poor copies that instrumentations make of them."""

import re
from dataclasses import replace

from apps.core.json_text import embedded
from apps.core.types import Json, JsonObject
from apps.ingest.formats import acts, loose, messages, parts
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.loose import first, label, mapping
from apps.ingest.formats.spans import values

# OpenLIT writes a whole prompt as one text.
TURN = re.compile(r"^(system|developer|user|assistant|tool): ", re.MULTILINE)
NOTHING = ("None", "null", *values.WITHHELD)

# smolagents tells its model of each call and result again, as text under these roles.
RETOLD_CALL, RETOLD_RESULT = "tool-call", "tool-response"
RETOLD_HEADING = re.compile(r"\A(?:Call id: \S+\n)?(?:Observation:\n)?")

# More replies than these, of a word or so each, are the pieces of one that was streamed.
MAX_CHOICES, MAX_TOKEN_LENGTH = 4, 12

REQUEST_KEYS = ("task", "prompt", "input", "question", "query", "user_msg", "user_input", "message", "request")


def read(value: Json, role: str) -> list[Act]:
    """What is known to be a prompt or a reply. `role` spoke whatever names no speaker."""
    if value in NOTHING:
        return []
    if role == "user" and isinstance(value, str) and TURN.match(value):
        _, *cut = TURN.split(value)
        value = [{"role": name, "content": text.strip()} for name, text in zip(cut[::2], cut[1::2], strict=True)]
    if isinstance(listed := embedded(value), list):
        if role == "user" and all(isinstance(item, str) for item in listed):
            value = listed
        elif listed and all(isinstance(item, dict) and label(item, "toolCallId") for item in listed):
            value = [{"role": role, "tool_calls": listed}]  # the Vercel AI SDK's calls, by themselves
    return within(value, role) or messages.conversation(value, role)


def within(value: Json, role: str | None = None) -> list[Act]:
    """Like `read`, but empty unless the value holds messages."""
    value = embedded(value)
    if isinstance(value, dict) and isinstance(value.get("messages"), list):
        value = value | {"messages": [_mended(message, None) for message in value["messages"]]}
    value = [_mended(item, role) for item in value] if isinstance(value, list) else _mended(value, None)
    return _results_by_name([act for act in messages.within(value) if not _is_no_turn(act)])


def asked(given: Json) -> list[Act]:
    """What a model or an agent was given, where no attribute lists its messages."""
    return within(given) or read(request_in(given) or given, "user")


def fuller(one: list[Act], other: list[Act]) -> list[Act]:
    """Flattened messages lack refusals and reasoning, and an SDK keeps only 128 attributes of a span."""
    return max(one, other, key=lambda told: (sum(map(says_something, told)), sum(act.failed for act in told)))


def says_something(act: Act) -> bool:
    return act.kind is Kind.CALL or act.content not in loose.EMPTY


def without_tokens(reply: list[Act]) -> list[Act]:
    is_whole = (act.kind is not Kind.SAY or "finish_reason" in act.metadata for act in reply[:-1])
    if len(reply) <= MAX_CHOICES or any(is_whole):
        return reply
    pieces = reply if reply[-1].kind is Kind.SAY else reply[:-1]
    text = "".join(act.content for act in pieces if isinstance(act.content, str))
    is_streamed = len(text) <= MAX_TOKEN_LENGTH * len(pieces)
    return [replace(pieces[-1], content=text), *reply[len(pieces) :]] if is_streamed else reply


def request_in(given: Json) -> str | None:
    """What the user asked, in what a program or a function was given."""
    given = embedded(given)
    asked = [act.content for act in within(given) if act.role == "user"]
    if isinstance(given, dict) and not asked:
        held = [value for value in given.values() if isinstance(value, dict) and within(value)]
        inner = first(given, *REQUEST_KEYS) or next(iter(given.values() if len(given) == 1 else held), None)
        return request_in(inner) if isinstance(inner, dict) or within(inner) else _words(inner)
    return next(filter(None, map(_words, reversed(asked or [given]))), None)


def _words(value: Json) -> str | None:
    return value if isinstance(value, str) and not values.is_repr(value) else None


def _mended(message: Json, role: str | None) -> Json:
    """`role` is given where each item of a list is a message, though it may have lost some of its fields."""
    if isinstance(message, list) and len(message) == 2 and message[0] in (*messages.ROLES,):
        return {"role": message[0], "content": message[1]}  # as LangChain takes them
    if not isinstance(message, dict) or parts.is_item(message):
        return message
    if role and "type" not in message and message.keys() & {"role", "content", "contents", "tool_calls"}:
        if "role" in message or not messages.within(message):
            role = "tool" if "tool_call_id" in message else "assistant" if "tool_calls" in message else role
            message = {"role": role, "content": None} | message
    elif kind := re.fullmatch(r"(AI|Human|System|Tool)Message(?:Chunk)?", label(message, "type") or ""):
        message = {"role": kind[1]} | message
    return _with_content(message) if messages.is_message(message) else message


def _with_content(message: JsonObject) -> JsonObject:
    content = first(message, "content", "contents")
    if message.get("role") == "system":  # Semantic Kernel names the agent that it instructs
        return message | {"name": None}
    if content in NOTHING:
        return message | {"content": None}
    if calls := _calls_in(content):  # Koog has no other field for them
        return message | {"role": "assistant", "content": None, "tool_calls": calls}
    if message.get("role") == RETOLD_RESULT and isinstance(text := parts.plain(content), str):
        return {"role": "tool", "content": RETOLD_HEADING.sub("", text)}
    if isinstance(pieces := message.get("parts"), list):  # .NET names a part that has no standard type by its class
        thoughts = (p | {"type": "reasoning"} if parts.type_of(p).endswith("reasoningcontent") else p for p in pieces)
        return message | {"parts": list(thoughts)}
    return message


def _calls_in(content: Json) -> Json:
    listed = embedded(content)
    if isinstance(listed, list) and all(label(c, "id") and label(first(c, "function"), "name") for c in listed):
        return listed
    return None


def _is_no_turn(act: Act) -> bool:
    """Langfuse lists the tools on offer as if they were messages."""
    if act.kind is Kind.RESULT and not act.call_id:
        offer = mapping(act.content)
        return label(offer, "type") == "function" or {"name", "input_schema"} <= offer.keys()
    return act.role == RETOLD_CALL


def _results_by_name(told: list[Act]) -> list[Act]:
    """Langfuse's handler for LangChain gives a result the name of its tool for a role."""
    called: set[str | None] = set()
    for place, act in enumerate(told):
        if act.kind is Kind.CALL:
            called.add(act.tool)
        elif act.kind is Kind.SAY and act.role in called and act.role not in messages.ROLES:
            told[place] = acts.result(act.content, tool=act.role)
    return told
