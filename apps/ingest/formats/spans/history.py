"""Each model call is sent the whole conversation so far. This tells what is new in it from what has been told."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.spans import content
from apps.ingest.formats.spans.span import NO_MESSAGE
from apps.ingest.formats.transcript import MAX_OPEN_CALLS, Call, Transcript

# A prompt that starts with an earlier one of this length is that one, continued.
MIN_CONTINUED_LENGTH = 200

Name = tuple[str | None, str | None]  # a call's id and its content


class History:
    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self._told: Counter[str] = Counter()
        # Some providers give the calls of every turn the same ids, so a call is known by its id, its content or both.
        self._calls: dict[Name, list[Call]] = defaultdict(list)
        self._raised: dict[Call, JsonObject] = {}  # the steps of results that failed, until a prompt tells of them
        self._latest_calls: list[Call] = []
        self._last_prompt = self._last_reply = ""

    def hear(self, prompt: Sequence[Act], agent: str, **fields: Json) -> None:
        """The n-th time that a prompt holds a message is new only if that message was told fewer than n times."""
        times: Counter[str] = Counter()
        named: Counter[Name] = Counter()
        unanswered: dict[Call, str | None] = {}
        is_settled = self._latest_calls and all(call.answered for call in self._latest_calls)
        for before, act in zip([None, *prompt], prompt, strict=False):
            key = _key(act)
            times[key] += 1
            if act.kind is Kind.CALL:
                named.update(names := _names(act.call_id, key))
                earlier = (call for name in names for call in self._calls[name][named[name] - 1 : named[name]])
                unanswered[next(earlier, None) or self._call(act, agent, **fields)] = act.call_id
            elif act.kind is Kind.RESULT and (call := self._answered_by(act, unanswered)):
                self._answer(call, act, **fields)
            elif act.kind is Kind.RESULT and not act.call_id and is_settled:
                self._told[key] = max(self._told[key], times[key])  # it names no call, and the tools' spans told it
            elif act.content and (times[key] > self._told[key] or (act is prompt[-1] and self._just_said(before))):
                self._told[key] += 1
                self.transcript.add(self._without_earlier_prompt(act), agent, **fields)

    def tell(self, reply: Sequence[Act], agent: str, fields: JsonObject) -> None:
        """A model's reply is new whatever came before. Only its first step gets all the fields."""
        self._latest_calls = []
        for act in reply:
            if act.kind is Kind.CALL:
                self._latest_calls.append(self._call(act, agent, **fields))
            else:
                self._told[_key(act)] += 1
                self.transcript.add(act, agent, **fields)
            self._last_reply = as_text(act.content) if act.kind is Kind.SAY else ""
            fields = {"timestamp": fields["timestamp"]}

    def close(self, call: Call, result: Act, has_messages: bool, fields: JsonObject) -> None:
        """A tool's span has ended. If it holds no result, or only an error's code, the next prompt may say more."""
        if not call.answered and (result.content is not None or not has_messages):
            self.transcript.answer(call, result, **fields)
            if result.failed:
                self._raised[call] = self.transcript.events[-1]

    def complete(self, result: Act, **fields: Json) -> None:
        """For a result that was found outside a prompt."""
        if len(calls := self._calls[result.call_id, None]) == 1:
            self._answer(calls[0], result, **fields)

    def call_of_tool(self, act: Act, agent: str, **fields: Json) -> Call:
        """The call that a tool's span carries out. The model has usually asked for it already."""
        with_id = self._calls[act.call_id, None]
        names = [name for name in _names(act.call_id, _key(act)) if name[0] or not with_id]
        asked = [call for name in names for call in self._calls[name][-MAX_OPEN_CALLS:]]
        asked += [] if with_id else self.transcript.open_calls(act.tool)
        call = next((call for call in asked if not (call.answered or call.has_span)), None)
        if call is None and with_id:
            is_retry = with_id[-1].answered and with_id[-1].has_span  # later prompts hold its call only once
            call = self.transcript.call(act, agent, **fields) if is_retry else with_id[-1]
        call = call or self._call(act, agent, **fields)
        call.has_span = True
        return call

    def _call(self, act: Act, agent: str, **fields: Json) -> Call:
        call = self.transcript.call(act, agent, **fields)
        for name in _names(act.call_id, _key(act)):
            self._calls[name].append(call)
        if act.preface:
            self._told[text_key(act.preface)] += 1
        return call

    def _answer(self, call: Call, result: Act, **fields: Json) -> None:
        if not call.answered:
            self.transcript.answer(call, result, **fields)
        elif step := self._raised.pop(call, None):
            if step["error"] == NO_MESSAGE or " " not in step["error"]:
                step["error"] = content.with_error(result.content, step["error"])
            if result.content and as_text(result.content) != step["error"]:
                step["metadata"] = step.get("metadata", {}) | {"told_as": result.content}

    def _answered_by(self, result: Act, unanswered: dict[Call, str | None]) -> Call | None:
        with_id = self._calls[result.call_id, None]
        in_prompt = (call for call, call_id in unanswered.items() if call_id == result.call_id or not with_id)
        call = with_id[0] if len(with_id) == 1 else next(in_prompt, with_id[-1] if with_id else None)
        if call:
            unanswered.pop(call, None)
        return call

    def _just_said(self, act: Act | None) -> bool:
        """What answers the latest reply is new, even when an earlier turn, since cut from the prompt, said the same."""
        latest = self.transcript.events[-1].get("output") if self.transcript.events else None
        return bool(act and self._last_reply and act.content == self._last_reply == latest)

    def _without_earlier_prompt(self, act: Act) -> Act:
        """A text-completion agent keeps its whole history in one growing message."""
        if act.role != "user" or not isinstance(text := act.content, str):
            return act
        earlier, self._last_prompt = self._last_prompt, text
        if len(earlier) < MIN_CONTINUED_LENGTH or not text.startswith(earlier):
            return act
        return replace(act, content=text[len(earlier) :].lstrip().removeprefix(self._last_reply.strip()) or text)


def _names(call_id: str | None, key: str) -> list[Name]:
    """The surest first."""
    return [(call_id, key), (call_id, None), (None, key)] if call_id else [(None, key)]


def _key(act: Act) -> str:
    """Without the role, since one agent's reply is the next one's request."""
    if act.kind is Kind.CALL:
        return f"{act.tool}({json.dumps(embedded(act.content) or {}, sort_keys=True)})"
    return text_key(as_text(act.content))


def text_key(text: str) -> str:
    return "".join(text.split())
