"""A task's api_conversation_history.json, of Cline, Roo Code or Kilo Code."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import groupby

from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import cline_text, loose, messages, parts, sessions
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.format import LinesFormat
from apps.ingest.formats.loose import first, label, listed
from apps.ingest.formats.reading import Reading, Record
from apps.ingest.formats.transcript import MAX_OPEN_CALLS, Call, Transcript

OWN_BLOCK = re.compile(rf"{cline_text.ENVIRONMENT}|\[(?:{cline_text.TOOLS})(?: for .*)?\] Result:")
BOILERPLATE = re.compile(f"{cline_text.ENVIRONMENT}|{cline_text.REMINDER}")


def is_turn(value: Json) -> bool:
    blocks = listed(value.get("content")) if label(value, "role") == "user" else []
    return any(OWN_BLOCK.match(_text(block) or "") for block in blocks)


def read(records: Sequence[Record], name: str, reading: Reading) -> None:
    history, task, model = sessions.objects(records, reading), Task(), None
    for message in history:
        task.start_turn(is_reply=message.get("role") == "assistant")
        for act in _acts(message):
            task.add(act, timestamp=loose.moment(message.get("ts")))
        model, used = label(message.get("modelInfo"), "modelId") or model, first(message.get("metrics"), "tokens")
        cost = first(message.get("metrics"), "cost")
        cached = sessions.total(used, "cached") if counts_cache_apart(message) else 0
        task.transcript.spend(sessions.total(used, "prompt") + cached, first(used, "completion"), cost)
    task.transcript.finish(name, reading, source=history, framework="cline", model=model)


def counts_cache_apart(message: JsonObject) -> bool:
    """The counts of an OpenAI-compatible server are kept as they come."""
    return label(message.get("modelInfo"), "providerId") != "openai"


class Task:
    """Results seldom have an id, and some calls get none, so a result answers a call of the latest reply."""

    def __init__(self) -> None:
        self.transcript = Transcript()
        self.waiting: deque[Call] = deque(maxlen=MAX_OPEN_CALLS)
        self.told: set[str] = set()

    def start_turn(self, is_reply: bool) -> None:
        if is_reply:
            self.waiting.clear()

    def add(self, act: Act, **fields: Json) -> None:
        if act.kind is Kind.CALL:
            self.waiting.append(self.transcript.call(act, None, **fields))
        elif act.kind is Kind.RESULT:
            self.transcript.answer(self.transcript.call_for(act) if act.call_id else self.call_for(act), act, **fields)
        elif act.failed:
            self.transcript.step("system", EventType.ERROR, error=act.content, **fields)
        elif act.role != "system" or not BOILERPLATE.match(str(act.content)):
            self.transcript.add(act, **fields)
        elif act.content not in self.told:
            self.told.add(act.content)
            self.transcript.add(act, **fields)

    def call_for(self, result: Act) -> Call | None:
        unanswered = [call for call in self.waiting if not call.answered]
        return next((call for call in unanswered if call.tool == result.tool), next(iter(unanswered), None))


def _acts(message: JsonObject) -> Iterator[Act]:
    if not messages.is_message(message) or "role" not in message:
        yield from parts.acts_of(message, "assistant")  # Roo Code keeps reasoning beside the messages
    elif message["role"] == "assistant":
        yield from _reply(message)
    else:
        for is_text, blocks in groupby(listed(message.get("content")), lambda block: _text(block) is not None):
            if is_text:
                yield from cline_text.request([_text(block) or "" for block in blocks])
            else:
                yield from (act for block in blocks for act in _from_block(block))


def _text(block: Json) -> str | None:
    text = block.get("text") if parts.type_of(block) == "text" else block
    return text if isinstance(text, str) else None


def _reply(message: JsonObject) -> Iterator[Act]:
    for act in messages.acts_of(message):
        if act.preface:
            yield from cline_text.reply(act.preface)
            act.preface = None
        yield from cline_text.reply(act.content) if act.kind is Kind.SAY and act.content else [act]


def _from_block(block: Json) -> list[Act]:
    if parts.type_of(block) != "tool_result":
        return parts.acts_of(block, "system")
    body = parts.plain(block.get("content"))
    if isinstance(body, str) and (header := cline_text.HEADER.match(body)):
        body = body[header.end() :]
    return cline_text.result(body, None, label(block, "tool_use_id"), loose.flag(block.get("is_error")))


FORMATS = [LinesFormat(name="Cline", keys=("modelInfo", "metrics", "ts"), recognises=is_turn, read=read)]
