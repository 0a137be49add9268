"""A run as checks read it. Unlike an outline it skips no step, and each part is worked out when a check asks for it."""

import re
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json
from apps.detection import errors
from apps.detection.outline import (
    ANSWER_KEYS,
    ANSWERING_TOOLS,
    ARGUMENT_KEYS,
    MARKER,
    MAX_OPEN_CALLS,
    SPEECH,
    STEP_CHARACTERS,
    has_reading_name,
    words_of,
)
from apps.incidents.roles import PROMPTERS, REPORTS, USERS
from apps.incidents.shapes import Event, EventType, Trajectory
from apps.retrieval.features.behaviour import tool_name
from apps.runs import usage

OUTAGE = re.compile(
    rf"{errors.OUTAGE.pattern}|overloaded|temporarily unavailable"
    r"|(?:^|\b(?:http|status|code|error|returned|answered)\W{1,3})(?:429|50[0234]|529)\b",
    re.IGNORECASE,
)


class Value(NamedTuple):
    position: int
    value: Json


@dataclass(eq=False)
class Call:
    tool: str
    arguments: Value
    result: Value | None = None  # nor does a failed call have one
    error: Value | None = None  # its message
    succeeded: bool = False

    @property
    def position(self) -> int:
        return self.arguments.position

    @property
    def only_reads(self) -> bool:
        return has_reading_name(self.tool)

    def end(self, event: Event, position: int) -> "Call":
        self.error = _error(event, position)
        self.result = None if self.error or event.output is None else Value(position, event.output)
        self.succeeded = not self.error and (event.event_type == EventType.TOOL_RESULT or self.result is not None)
        return self


class CheckedRun:
    def __init__(self, trajectory: Trajectory) -> None:
        self.trajectory, self.last_position = trajectory, len(trajectory.events) - 1

    def calls_of(self, tool: str | None) -> list[Call]:
        return self.calls if tool is None else self._by_tool.get(tool.casefold(), [])

    @property
    def calls(self) -> list[Call]:
        """The agent's. A simulated user may have tools too."""
        return self._calls_and_errors[0]

    @cached_property
    def replies(self) -> list[Value]:
        """What the agent said, or gave to a tool for answering."""
        return list(self._replies(range(len(self.trajectory.events))))

    @cached_property
    def answer(self) -> Value | None:
        return next(self._replies(range(self.last_position, -1, -1)), None)

    @cached_property
    def crash(self) -> Value | None:
        """An error of no call, after which the agent did nothing."""
        calls, others = self._calls_and_errors
        acted = max(calls[-1].position if calls else -1, self.answer.position if self.answer else -1)
        return others[-1] if others and others[-1].position > acted else None

    @cached_property
    def tokens(self) -> int | None:
        used = usage.of_run(self.trajectory, None)
        stated = [count for count in (used.input_tokens, used.output_tokens) if count is not None]
        return sum(stated) if stated else None

    def recovered_from(self, call: Call) -> bool:
        """It failed, and its tool later succeeded."""
        return call.error is not None and self._last_successes.get(call.tool.casefold(), -1) > call.position

    def met_outage(self, but_for: str = "") -> bool:
        """Then what the run left undone may not be the agent's fault."""
        calls = (call for call in self.calls if call.tool.casefold() != but_for.casefold())
        open_errors = (self.crash, *(call.error for call in calls if not self.recovered_from(call)))
        return any(error and is_outage(error.value) for error in open_errors)

    def was_told(self, text: str, before: int) -> bool:
        """By the goal, a prompt, the user or a tool."""
        told, positions, ends = self._told
        return told.find(text.strip().casefold(), 0, ends[bisect_left(positions, before) - 1]) >= 0

    @cached_property
    def _calls_and_errors(self) -> tuple[list[Call], list[Value]]:
        calls: list[Call] = []
        others: list[Value] = []
        waiting: deque[tuple[Event, Call]] = deque(maxlen=MAX_OPEN_CALLS)
        for position, event in enumerate(self.trajectory.events):
            if event.event_type == EventType.TOOL_CALL:
                call = Call(tool_name(event), Value(position, _arguments(event.input))).end(event, position)
                waiting.append((event, call))
                if event.agent_name.lower() not in USERS:
                    calls.append(call)
            elif answered := _answered(event, waiting):
                answered.end(event, position)
            elif event.event_type == EventType.TOOL_RESULT:  # some importers drop the calls
                calls.append(Call(event.agent_name, Value(position, event.input)).end(event, position))
            elif error := _error(event, position):
                others.append(error)
        return calls, others

    @cached_property
    def _by_tool(self) -> dict[str, list[Call]]:
        found: dict[str, list[Call]] = {}
        for call in self.calls:
            found.setdefault(call.tool.casefold(), []).append(call)
        return found

    @cached_property
    def _last_successes(self) -> dict[str, int]:
        return {call.tool.casefold(): call.position for call in self.calls if call.succeeded}

    @cached_property
    def _told(self) -> tuple[str, list[int], list[int]]:
        """As one text, with the step of each of its parts and where that part ends."""
        parts = {-1: self.trajectory.goal or ""}
        for position, event in enumerate(self.trajectory.events):
            if event.event_type in REPORTS or event.agent_name.lower() in PROMPTERS:
                parts[position] = as_text(event.error or event.output or event.input)
            elif event.event_type == EventType.TOOL_CALL:  # it may hold its own result
                parts[position] = as_text(event.output)
            else:  # a model's prompt
                parts[position] = as_text(event.input)
        texts = [f"{text.casefold()}\n" for text in parts.values()]
        return "".join(texts), list(parts), list(accumulate(map(len, texts)))

    def _replies(self, positions: range) -> Iterator[Value]:
        for position in positions:
            if _is_reply(event := self.trajectory.events[position]):
                value = _arguments(event.input) if event.event_type == EventType.TOOL_CALL else event.output
                if isinstance(fields := embedded(value), dict):
                    value = next((fields[key] for key in ANSWER_KEYS if fields.get(key) is not None), value)
                yield Value(position, value)


def is_outage(message: str) -> bool:
    """The call was sound, and the other side failed."""
    return bool(OUTAGE.search(message))


def values_in(whole: Value | None, field: str | None) -> Iterator[Value]:
    """With no field, the whole is the one value."""
    if whole:
        found = _values_at(whole.value, field.split(".")) if field else [whole.value]
        yield from (Value(whole.position, value) for value in found)


def _values_at(value: Json, path: Sequence[str]) -> Iterator[Json]:
    """A list stands for each of its items, unless the path has an index there, and `*` for each key of an object."""
    stack = [(value, path)]
    while stack:
        value, path = stack.pop()
        if isinstance(value := embedded(value), list):
            if path and path[0].isdecimal():
                value, path = value[int(path[0]) :][:1], path[1:]
            stack += [(item, path) for item in reversed(value)]
        elif path and isinstance(value, dict):
            items = value.values() if path[0] == "*" else [value.get(path[0])]
            stack += [(item, path[1:]) for item in reversed(items)]
        elif not path and value is not None:
            yield value


def _arguments(sent: Json) -> Json:
    if not isinstance(sent, dict):
        return sent
    sent = sent["function"] if isinstance(sent.get("function"), dict) else sent
    is_wrapper = len(sent) == 1 or sent.keys() & {"tool", "tool_name", "name"}
    return next((sent[key] for key in ARGUMENT_KEYS if is_wrapper and key in sent), sent)


def _is_reply(event: Event) -> bool:
    if event.event_type == EventType.TOOL_CALL:
        return tool_name(event).lower() in ANSWERING_TOOLS
    if event.error or event.event_type not in SPEECH or event.agent_name.lower() in PROMPTERS:
        return False
    words = words_of(event.output, STEP_CHARACTERS)
    return words is not None and not MARKER.fullmatch(words)


def _error(event: Event, position: int) -> Value | None:
    """Of a traceback only what follows its frames, since those quote code."""
    if not (event.error or event.event_type == EventType.ERROR):
        return None
    message = as_text(event.error or event.output)
    if (last_frame := message.rfind('\n  File "')) >= 0:
        message = "\n".join(line for line in message[last_frame:].splitlines() if not line.startswith(" "))
    return Value(position, message.strip()[: errors.MESSAGE_CHARACTERS])


def _answered(event: Event, waiting: deque[tuple[Event, Call]]) -> Call | None:
    """By the step's parent, then by the tool's name, and otherwise in order."""
    if not waiting or event.event_type not in (EventType.TOOL_RESULT, EventType.ERROR):
        return None
    parent = event.parent_event_id
    matches = [n for n, (asked, _) in enumerate(waiting) if parent and asked.event_id == parent]
    matches = matches or [n for n, (_, call) in enumerate(waiting) if call.tool == event.agent_name]
    if not matches and event.event_type == EventType.ERROR:
        return None
    _, call = waiting[number := matches[0] if matches else 0]
    del waiting[number]
    return call
