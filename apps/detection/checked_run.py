"""A run as checks read it. Unlike an outline it skips no step, and each part is worked out when a check asks for it."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from apps.core.json_text import embedded
from apps.core.types import Json
from apps.detection.outline import ANSWER_KEYS, ARGUMENT_KEYS, MAX_OPEN_CALLS, outline
from apps.incidents.roles import USERS
from apps.incidents.shapes import Event, EventType, Trajectory
from apps.retrieval.features.behaviour import tool_name
from apps.runs import usage

# The answer is sought from the end, so many steps at a time.
STRETCH = 20


class Value(NamedTuple):
    position: int
    value: Json


@dataclass(eq=False)
class Call:
    tool: str
    arguments: Value
    result: Value | None = None  # nor does a failed call have one

    @property
    def position(self) -> int:
        return self.arguments.position


class CheckedRun:
    def __init__(self, trajectory: Trajectory) -> None:
        self.trajectory, self.last_position = trajectory, len(trajectory.events) - 1

    def calls_of(self, tool: str | None) -> list[Call]:
        return self.calls if tool is None else self._by_tool.get(tool.casefold(), [])

    @cached_property
    def calls(self) -> list[Call]:
        """The agent's. A simulated user may have tools too."""
        calls: list[Call] = []
        waiting: deque[tuple[Event, Call]] = deque(maxlen=MAX_OPEN_CALLS)
        for position, event in enumerate(self.trajectory.events):
            if event.event_type == EventType.TOOL_CALL:
                call = Call(tool_name(event), Value(position, _arguments(event.input)), _result(event, position))
                waiting.append((event, call))
                if event.agent_name.lower() not in USERS:
                    calls.append(call)
            elif answered := _answered(event, waiting):
                answered.result = _result(event, position)
            elif event.event_type == EventType.TOOL_RESULT:  # some importers drop the calls
                calls.append(Call(event.agent_name, Value(position, event.input), _result(event, position)))
        return calls

    @cached_property
    def answer(self) -> Value | None:
        """The last thing that the agent said, or gave to a tool for answering."""
        events = self.trajectory.events
        for end in range(len(events), 0, -STRETCH):
            start = max(0, end - STRETCH)
            if replies := outline(Trajectory.model_construct(events=events[start:end])).replies:
                break
        else:
            return None
        event = events[position := start + replies[-1].position]  # whole, since the outline shortens it
        value = _arguments(event.input) if event.event_type == EventType.TOOL_CALL else event.output
        if isinstance(fields := embedded(value), dict):
            value = next((fields[key] for key in ANSWER_KEYS if fields.get(key) is not None), value)
        return Value(position, value)

    @cached_property
    def tokens(self) -> int | None:
        used = usage.of_run(self.trajectory, None)
        stated = [count for count in (used.input_tokens, used.output_tokens) if count is not None]
        return sum(stated) if stated else None

    @cached_property
    def _by_tool(self) -> dict[str, list[Call]]:
        found: dict[str, list[Call]] = {}
        for call in self.calls:
            found.setdefault(call.tool.casefold(), []).append(call)
        return found


def values_at(value: Json, path: Sequence[str]) -> Iterator[Json]:
    """A list stands for each of its items, unless the path has an index there. JSON in a string is read too."""
    stack = [(value, path)]
    while stack:
        value, path = stack.pop()
        if isinstance(value := embedded(value), list):
            if path and path[0].isdecimal():
                value, path = value[int(path[0]) :][:1], path[1:]
            stack += [(item, path) for item in reversed(value)]
        elif path and isinstance(value, dict):
            stack.append((value.get(path[0]), path[1:]))
        elif not path and value is not None:
            yield value


def _arguments(sent: Json) -> Json:
    if not isinstance(sent, dict):
        return sent
    sent = sent["function"] if isinstance(sent.get("function"), dict) else sent
    is_wrapper = len(sent) == 1 or sent.keys() & {"tool", "tool_name", "name"}
    return next((sent[key] for key in ARGUMENT_KEYS if is_wrapper and key in sent), sent)


def _result(event: Event, position: int) -> Value | None:
    has_failed = event.error or event.event_type == EventType.ERROR
    return None if has_failed or event.output is None else Value(position, event.output)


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
