"""The steps of an Inspect sample.

Its `messages` are only the conversation as it stood at the end: without times, subagents or what was compacted away.
Its `events` have those, but each call of a model repeats all that came before.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from apps.core.compression import Budget
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import acts, loose, messages
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.transcript import Transcript

ATTACHMENT = re.compile(r"(?:attachment|tc)://(\w{1,64})")
MEDIA = ("image", "audio", "video", "document", "data")
DEFAULT_AGENT = "react"
RECENT = 8
# What its agents say in the user's name.
NUDGE = re.compile(
    r"\s*(?:Please proceed to the next step|Your submission was incorrect|The .{1,100} agent has completed)"
)


class Scope(NamedTuple):
    agent: str = "assistant"
    is_scorer: bool = False


class Steps:
    def __init__(self, sample: JsonObject, budget: Budget) -> None:
        self.transcript = Transcript()
        self.source: list[Json] = [sample.get("input"), sample.get("messages")]
        self.model: str | None = None
        self.has_hit_limit = False
        self._budget, older = budget, mapping(sample.get("transcript"))
        self._attachments = mapping(sample.get("attachments") or older.get("content"))
        self._pool = self._messages(first(sample.get("events_data"), "messages"))
        self._pooled = 0  # how much of the pool has been read
        self._compared: dict[int, JsonObject] = {}
        self._scopes: dict[str | None, Scope] = {}
        self._seen: set[tuple[str, ...]] = set()
        self._open: set[str | None] = set()
        self._agent: str | None = None
        self._last_role: Json = None
        self._replies = 0
        events = listed(sample.get("events") or older.get("events"))
        self._read(self._messages(sample.get("messages")), events)

    def _read(self, final: list[JsonObject], events: list[Json]) -> None:
        start = next((n for n, message in enumerate(final) if message.get("role") == "assistant"), len(final))
        for message in final[:start]:
            self._add(message, timestamp=loose.moment(first(next(iter(events), None), "timestamp")))
        self._walk(events, Scope())
        # Agents reword their replies afterwards, as when an answer is submitted, so only their number shows a lack.
        replies = [n for n, message in enumerate(final) if message.get("role") == "assistant"]
        told, has_events = set(replies[: self._replies]), self._agent is not None
        for n, message in enumerate(final[start:], start):
            if not has_events or (n not in told and self._is_new(message)):
                self._add(message)

    def _walk(self, events: list[Json], outer: Scope) -> None:
        for event in map(mapping, events):
            kind, when = event.get("event"), loose.moment(event.get("timestamp"))
            scope = self._scopes.get(label(event, "span_id") or "", outer)
            if kind == "span_begin":
                self._scopes[label(event, "id")] = _inner(
                    self._scopes.get(label(event, "parent_id") or "", outer), event
                )
            elif kind == "step" and event.get("type") == "scorer":  # before there were spans
                outer = outer._replace(is_scorer=event.get("action") == "begin")
            elif kind == "sample_limit":
                self.has_hit_limit = True
                self.transcript.step("system", EventType.ERROR, error=first(event, "message", "type"), timestamp=when)
            elif scope.is_scorer:
                continue
            elif kind == "model":
                self._add_model_call(event, scope.agent, timestamp=when)
            elif kind in ("tool", "subtask"):
                self._walk(listed(event.get("events")), scope._replace(agent=label(event, "agent") or scope.agent))
                # The event of a subagent's call comes before its work, so its result is taken from the next request.
                if kind == "tool" and not first(event, "agent", "agent_span_id", "pending"):
                    result = {key: event.get(key) for key in ("function", "error", "failed")}
                    result |= {"role": "tool", "tool_call_id": event.get("id"), "content": event.get("result")}
                    self._add(self._resolved(result), timestamp=loose.moment(event.get("completed")) or when)
            elif kind == "input":
                self._add(self._resolved({"role": "user", "content": event.get("input")}), timestamp=when)

    def _add_model_call(self, event: JsonObject, agent: str, **fields: Json) -> None:
        before, self._agent, self.model = self._agent, agent, self.model or label(event, "model")
        if sender := before if before != agent else None:
            self.transcript.hand_over(sender, agent, **fields)
        for message in self._news(self._request(event), is_first=before is None):
            self._add(message | {"name": sender}, **fields)  # a subagent's user is the agent that called it
        output = mapping(event.get("output"))
        if error := event.get("error") or output.get("error"):
            self.transcript.step(agent, EventType.ERROR, error=error, **fields)
        elif not event.get("pending"):
            for choice in listed(output.get("choices"))[:1]:
                reply = self._resolved(mapping(first(choice, "message")))
                self._add(reply | {"role": "assistant", "stop_reason": label(choice, "stop_reason")}, **fields)
        spend(self.transcript, output.get("usage"))

    def _news(self, request: list[JsonObject], is_first: bool) -> Iterator[JsonObject]:
        """What follows the last reply is new even if it was said before. A later reply in a request is a copy."""
        last_reply = max((n for n, m in enumerate(request) if m.get("role") == "assistant"), default=len(request))
        is_retry = self._last_role in ("user", "system")
        for n, message in enumerate(request):
            is_new = self._is_new(message) or (n > last_reply and not is_retry)
            if is_new and (is_first or message.get("role") != "assistant"):
                yield message

    def _request(self, event: JsonObject) -> list[JsonObject]:
        """Newer logs keep each message once, in a pool. Of those that were read before, only the last few matter."""
        new, ending = list[int](), list[int]()
        for pair in listed(event.get("input_refs")):
            if isinstance(pair, list) and [type(bound) for bound in pair] == [int, int]:
                span = range(len(self._pool))[pair[0] : pair[1]]
                new += range(max(span.start, self._pooled), span.stop)
                ending, self._pooled = [*ending, *span[-RECENT:]][-RECENT:], max(self._pooled, span.stop)
        positions = [*(n for n in new if n not in ending), *ending]
        return self._messages(event.get("input")) or [self._pool[n] for n in positions]

    def _is_new(self, message: JsonObject) -> bool:
        """By what it says, since ids are missing in older logs and change when a message is copied."""
        if id(message) in self._compared:
            return False
        self._compared[id(message)], key = message, _key(message)
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _add(self, message: JsonObject, **fields: Json) -> None:
        if message.get("role") == "tool":
            if self._agent and label(message, "tool_call_id") not in self._open:
                return  # its event came first
            self._open.discard(label(message, "tool_call_id"))
        self._seen.add(_key(message))
        self._budget.spend(_size(message))  # the file holds an attachment once, however often it is used
        self.source.append(message)
        self._last_role = message.get("role")
        self._replies += self._last_role == "assistant"
        for act in _acts(message):
            self.transcript.add(act, self._agent, **fields)
            if act.kind is Kind.CALL:
                self._open.add(act.call_id)

    def _messages(self, given: Json) -> list[JsonObject]:
        return [self._resolved(mapping(message)) for message in listed(given)]

    def _resolved(self, value: Json) -> Json:
        if isinstance(value, dict):
            return {key: self._resolved(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._resolved(item) for item in value]
        found = ATTACHMENT.fullmatch(value) if isinstance(value, str) else None
        return text if found and isinstance(text := self._attachments.get(found[1]), str) else value


def spend(transcript: Transcript, usage: Json) -> None:
    """Its input tokens leave out the cached ones, though for some providers they once did not."""
    keys = ("input_tokens", "input_tokens_cache_read", "input_tokens_cache_write", "output_tokens", "total_tokens")
    *inputs, output, total = (loose.amount(first(usage, key)) or 0 for key in keys)
    transcript.spend(min(sum(inputs), total - output) if total else sum(inputs), output, first(usage, "total_cost"))


def _inner(outer: Scope, span: JsonObject) -> Scope:
    kind, name = span.get("type"), label(span, "name")
    agent = name if kind == "agent" and name and name != DEFAULT_AGENT else outer.agent
    return Scope(agent, outer.is_scorer or kind in ("scorer", "scorers"))


def _size(value: Json) -> int:
    if isinstance(value, dict | list):
        return 1 + sum(map(_size, value.values() if isinstance(value, dict) else value))
    return len(value) if isinstance(value, str) else 1


def texts_of(message: JsonObject) -> tuple[str, ...]:
    texts = (first(part, "text") or part for part in listed(message.get("content")))
    return tuple(text for text in texts if isinstance(text, str))


def _key(message: JsonObject) -> tuple[str, ...]:
    calls = (label(call, "id") or "" for call in listed(message.get("tool_calls")))
    return (label(message, "role") or "", label(message, "tool_call_id") or "", *texts_of(message), *calls)


def _acts(message: JsonObject) -> list[Act]:
    role, parts = label(message, "role") or "user", [p for part in listed(message.get("content")) for p in _parts(part)]
    if role == "tool":
        content = message.get("content")
        error = (
            first(message.get("error"), "message", "type") or label(message, "error") or first(message, "tool_error")
        )
        output = acts.with_error(
            messages.plain(parts) if isinstance(content, list | dict) and parts else content, error
        )
        flagged = True if error or message.get("failed") else None
        return [
            acts.result(
                output, tool=label(message, "function"), call_id=label(message, "tool_call_id"), flagged=flagged
            )
        ]
    if role == "user" and not parts:
        return []
    if role == "user" and message.get("source") != "input" and any(map(NUDGE.match, texts_of(message)[:1])):
        role = "system"
    sender = message.get("name") if role == "user" else None
    calls = [
        {"id": label(call, "id"), "name": label(call, "function"), "arguments": mapping(call).get("arguments")}
        for call in listed(message.get("tool_calls"))
    ]
    said = {"role": role, "content": parts, "tool_calls": calls, "reasoning": message.get("reasoning")}
    return messages.acts_of(said | {"stop_reason": message.get("stop_reason"), "name": sender})


def _parts(part: Json) -> Iterator[Json]:
    """In the forms that `messages` knows."""
    kind = label(part, "type")
    if kind == "reasoning":
        thought = first(part, "summary") if part.get("redacted") else first(part, "reasoning", "summary")
        yield {"type": "thinking", "thinking": thought}
    elif kind == "tool_use":  # a tool that ran at the provider
        call = {"id": label(part, "id"), "name": label(part, "name") or label(part, "tool_type")}
        yield call | {"type": "tool_use", "input": part.get("arguments")}
        yield call | {"type": "tool_result", "content": part.get("result"), "error": part.get("error")}
    elif kind in MEDIA:
        yield {"type": "text", "text": f"[{kind}]"}
    else:
        yield part
