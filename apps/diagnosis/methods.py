"""The LLM methods. Each is a script of questions, and ends in a finding that the model really stated."""

import contextlib
import itertools
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from apps.core.types import JsonObject
from apps.diagnosis import steps
from apps.diagnosis.prompts import Brief
from apps.incidents import seeds, truncation
from apps.incidents.drafts import Method
from apps.incidents.shapes import Event
from apps.llm.dialogue import Script
from apps.llm.errors import Failed
from apps.retrieval.features import behaviour

MAX_STEP_CHECKS = 60
MAX_HAND_OFFS = 8

# Anything shorter is found in any step.
MIN_QUOTE_LENGTH = 4


@dataclass(frozen=True)
class Finding:
    position: int
    explanation: str
    quote: str | None
    failure_mode: str | None
    fix: str


def all_at_once(brief: Brief) -> Script[Finding]:
    answer = yield brief.whole_run(explained=True)
    return _finding(brief, answer["step"], answer)


def step_by_step(brief: Brief) -> Script[Finding]:
    """In a long run, the decisions that are nearest to the suspects are the ones checked."""
    decisions = steps.decisions(brief.trajectory.events)
    nearest = sorted(decisions, key=lambda position: min((abs(position - s) for s in brief.suspects), default=position))
    for position in sorted(nearest[:MAX_STEP_CHECKS]):
        if (yield brief.is_guilty(position))["guilty"]:
            return _finding(brief, position, (yield brief.explain(position)))
    raise Failed(
        f"The model blamed none of the {len(nearest[:MAX_STEP_CHECKS])} of {len(decisions)} decisions checked."
    )


def binary_search(brief: Brief) -> Script[Finding]:
    position, _ = yield from _bisect(brief, close_up=False)
    return _finding(brief, position, (yield brief.explain(position)))


def deep(brief: Brief) -> Script[Finding]:
    """The structural pass is told nothing of the first, nor of suspects and lessons, so that it is a second opinion."""
    read = yield brief.whole_run(explained=False)
    turns = _turns(brief.trajectory.events)
    probed, reason = yield from _walk_back(brief, turns) if len(turns) > 1 else _bisect(brief, close_up=True)
    position = read["step"]
    if probed != position:
        position = (yield brief.which_of({position: read["reason"], probed: reason}))["step"]
    return _finding(brief, position, (yield brief.explain(position)))


SCRIPTS: dict[Method, Callable[[Brief], Script[Finding]]] = {
    Method.ALL_AT_ONCE: all_at_once,
    Method.STEP_BY_STEP: step_by_step,
    Method.BINARY_SEARCH: binary_search,
    Method.DEEP: deep,
}


def _bisect(brief: Brief, close_up: bool) -> Script[tuple[int, str]]:
    """Halves the decisions, so that a tool's result stays with its call."""
    left, stretch, reason = steps.decisions(brief.trajectory.events), brief.steps, ""
    while len(left) > 1:
        middle = len(left) // 2
        first, second = range(stretch.start, left[middle]), range(left[middle], stretch.stop)
        answer = yield brief.which_half(first, second, close_up)
        left, stretch = (left[:middle], first) if answer["half"] == "first" else (left[middle:], second)
        reason = answer["reason"]
    return left[0], reason


def _walk_back(brief: Brief, turns: Sequence[range]) -> Script[tuple[int, str]]:
    for turn in reversed(turns):
        answer = yield brief.began_here(turn, may_be_earlier=turn is not turns[0])
        if answer["step"] is not None:
            break
    return answer["step"], answer["reason"]


def _turns(events: Sequence[Event]) -> list[range]:
    """The stretches between hand-offs. Where there are many, neighbours are joined."""
    # Some importers give a call its tool's name as the agent, and calling a tool is no hand-off.
    by_tools = {call.position for call in behaviour.tool_calls(events) if call.tool == events[call.position].agent_name}
    spoken = [position for position in steps.decisions(events) if position not in by_tools]
    speakers = itertools.groupby(spoken, lambda position: events[position].agent_name)
    starts = [0, *[next(positions) for _, positions in speakers][1:]]
    starts = starts[:: math.ceil(len(starts) / MAX_HAND_OFFS)]
    return [range(start, stop) for start, stop in itertools.pairwise([*starts, len(events)])]


def _finding(brief: Brief, position: int, answer: JsonObject) -> Finding:
    quote = as_in_step(answer["quote"], brief.trajectory.events[position].text)
    mode = answer["failure_mode"] if answer["failure_mode"] in seeds.MODES else None
    return Finding(position, answer["explanation"], quote, mode, answer["fix"])


def as_in_step(quote: str, text: str) -> str | None:
    readings, text = [quote], " ".join(text.split())
    with contextlib.suppress(ValueError):  # the model saw the step escaped, and may have copied that
        readings.append(json.loads(f'"{quote}"', strict=False))
    readings += [part for reading in readings for part in truncation.MARKS.split(reading)]  # or copied across a gap
    lines = (" ".join(reading.split()) for reading in readings)
    return max((line for line in lines if len(line) >= MIN_QUOTE_LENGTH and line in text), key=len, default=None)
