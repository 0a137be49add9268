"""Any two runs, step against step, and the first difference between them that matters."""

import json
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from functools import cached_property

from apps.core.json_text import embedded
from apps.core.text import common_start, one_line, readable
from apps.core.types import Json
from apps.detection.outline import calls_of_results, has_reading_name
from apps.diagnosis import text_diff
from apps.diagnosis.alignment import paired
from apps.incidents.roles import INSTRUCTIONS, PROMPTERS
from apps.incidents.shapes import Event, EventType
from apps.redaction.placeholders import PLACEHOLDER
from apps.retrieval.features.behaviour import tool_name
from apps.retrieval.features.step_wording import arguments_of, told

# Lining up takes time by the square of this. It counts from the first step that differs in any way.
MAX_ALIGNED = 1000

# A model seldom repeats itself word for word, so speech is the same if it shares this much of its words.
SAME_SPEECH = 0.5

# A short message among the first steps is a greeting, if a conversation follows it.
OPENING_STEPS, GREETING_WORDS = 2, 12

COMPARED_CHARACTERS = 20_000

WORD = re.compile(r"\w+")
FACT = re.compile(r"(?<![\w.])-?\d+(?:[.,]\d+)*|(?<=\s)[<>!=]=?(?=\s)")
LIST_NUMBER = re.compile(r"^\W*\d{1,2}[.)]\s", re.MULTILINE)
NEGATION = re.compile(r"\b(?:not|never|cannot)\b|n['’]t\b", re.IGNORECASE)
CODE = re.compile(r"```\w*(.*?)```", re.DOTALL)
# A result has other times, durations and random ids in every run.
VARIES = re.compile(
    r"\b\d\d:\d\d:\d\d\.\d+|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b0x[0-9a-f]{6,}|\b\d+\.\d+ ?(?:ms|s)\b"
    r"|(?:timestamp|_at|request_id)\W{1,4}[\w:.+-]+",
    re.IGNORECASE,
)


class Weight(IntEnum):
    NONE = 0
    SLIGHT = 1  # wording, the order of look-ups, times and random ids
    NOTABLE = 2  # something else is said or looked up
    DECISIVE = 3  # something else is done, returned or stated as a fact


class Change(StrEnum):
    SAME = "same"
    WORDING = "wording"
    MESSAGE = "message"
    VALUE = "value"
    PROMPT = "prompt"
    TOOL = "tool"
    ARGUMENTS = "arguments"
    RESULT = "result"
    ERROR = "error"
    MOVED = "moved"
    ONLY_LEFT = "only_left"
    ONLY_RIGHT = "only_right"


@dataclass(frozen=True, eq=False)
class Side:
    position: int
    event: Event
    answers: str | None = None  # the tool whose result it is

    @cached_property
    def tool(self) -> str | None:
        return tool_name(self.event) if self.event.event_type == EventType.TOOL_CALL else None

    @property
    def is_result(self) -> bool:
        return bool(self.answers) or self.event.event_type == EventType.TOOL_RESULT

    @property
    def name(self) -> str:
        return self.tool or self.answers or self.event.agent_name

    @property
    def failed(self) -> bool:
        return bool(self.event.error) or self.event.event_type == EventType.ERROR

    @cached_property
    def text(self) -> str:
        """JSON has its keys sorted, and keeps its quotes, since `"50"` is not `50`."""
        if self.tool:
            parts = [arguments_of(self.event), self.event.error]
        elif self.is_result:
            parts = [self.event.error, self.event.output]
        else:
            return told(self.event)
        return "\n".join(readable(_sorted(embedded(part))) for part in parts if part is not None)

    @cached_property
    def key(self) -> tuple[bool, str, str]:
        return bool(self.tool), self.name, text_diff.masked(self.text)


@dataclass(frozen=True)
class Row:
    left: Side | None
    right: Side | None
    change: Change
    weight: Weight

    @cached_property
    def segments(self) -> tuple[list[text_diff.Segment], list[text_diff.Segment]]:
        if self.left and self.right and self.weight and self.left.tool == self.right.tool:
            return text_diff.segments(self.left.text, self.right.text)
        length = text_diff.MAX_CHANGE if self.weight else text_diff.CONTEXT
        left, right = (text_diff.shortened(side.text, length, 0) if side else "" for side in (self.left, self.right))
        return [text_diff.Segment(left, False)], [text_diff.Segment(right, False)]

    @property
    def sentence(self) -> str:
        side, other = (self.left, self.right) if self.left else (self.right, None)
        name, other_name = (one_line(each.name, 60) if each else "" for each in (side, other))
        which = "left" if (other is None and self.left) or (other and side and side.failed) else "right"
        return {
            Change.SAME: "They are the same.",
            Change.WORDING: "They differ only in wording, times or random ids.",
            Change.MESSAGE: f"`{name}` says something else." if name == other_name else "Another agent speaks.",
            Change.VALUE: f"`{name}` gives another value or other code.",
            Change.PROMPT: "The system prompts differ.",
            Change.TOOL: f"The left run calls `{name}`, and the right one `{other_name}`.",
            Change.ARGUMENTS: f"`{name}` is called with other arguments.",
            Change.RESULT: f"`{name}` returns something else.",
            Change.ERROR: f"`{name}` fails only in the {which} run.",
            Change.MOVED: f"Both call `{name}` so, but in another order.",
        }.get(
            self.change,
            f"Only the {which} run " + (f"calls `{name}` here." if side and side.tool else "has this step."),
        )


@dataclass(frozen=True)
class Divergence:
    rows: list[Row]
    is_partial: bool  # the runs are too long to be lined up to their ends

    @cached_property
    def lead(self) -> int | None:
        """The number of the first row among those that weigh most, unless nothing weighs more than wording."""
        most = max((row.weight for row in self.rows), default=Weight.NONE)
        return next(n for n, row in enumerate(self.rows) if row.weight == most) if most > Weight.SLIGHT else None

    def position(self) -> int | None:
        """Where the lead is in the left run, or where its step would have been."""
        return None if self.lead is None else self._position_of(self.lead)

    def parts_at(self) -> int | None:
        """The same of the first row that is more than wording, even if a later one weighs more."""
        return next((self._position_of(n) for n, row in enumerate(self.rows) if row.weight > Weight.SLIGHT), None)

    def _position_of(self, number: int) -> int:
        if there := self.rows[number].left:
            return there.position
        return 1 + max((row.left.position for row in self.rows[:number] if row.left), default=-1)


def compare(left: Sequence[Event], right: Sequence[Event]) -> Divergence:
    """A result is set against the result of the call that its own call was set against."""
    (ours, our_results), (theirs, their_results) = _sides(left), _sides(right)
    same = common_start([side.key for side in ours], [side.key for side in theirs])
    end = same + MAX_ALIGNED
    pairs = [*zip(ours[:same], theirs[:same], strict=True), *_lined_up(ours[same:end], theirs[same:end])]
    left_over = [
        {side.key for pair in pairs if (side := pair[n]) and side.tool and not _is_match(*pair)} for n in (0, 1)
    ]
    acts = any(side.tool for side in (*ours, *theirs))
    rows = []
    for number, (a, b) in enumerate(pairs):
        row = _row(a, b, left_over[0] & left_over[1], acts)
        if number < min(OPENING_STEPS, len(pairs) - OPENING_STEPS) and _is_greeting(row):
            row = Row(a, b, Change.WORDING if a and b else row.change, Weight.SLIGHT)
        rows.append(row)
        results = our_results.get(a.position) if a else None, their_results.get(b.position) if b else None
        rows += [_result_row(*results, row)] if any(results) else []
    return Divergence(rows, is_partial=max(len(ours), len(theirs)) > end)


def first_difference(one: Sequence[Event], other: Sequence[Event]) -> int | None:
    return compare(one, other).position()


def _is_greeting(row: Row) -> bool:
    sides = [side for side in (row.left, row.right) if side]
    is_talk = row.weight == Weight.NOTABLE and row.change != Change.PROMPT and not any(side.tool for side in sides)
    return is_talk and all(len(WORD.findall(side.text)) <= GREETING_WORDS for side in sides)


def _sides(events: Sequence[Event]) -> tuple[list[Side], dict[int, Side]]:
    """All but the results, and those by the positions of their calls."""
    calls = calls_of_results(dict(enumerate(events)))
    results = {call: Side(n, events[n], tool_name(events[call])) for n, call in calls.items()}
    return [Side(n, event) for n, event in enumerate(events) if n not in calls], results


def _lined_up(ours: list[Side], theirs: list[Side]) -> list[tuple[Side | None, Side | None]]:
    """By equal calls, then by the tool, then by equal words, by the speaker, and last by the kind of step."""
    keys: list[Callable[[Side], Hashable]] = [
        lambda side: side.key if side.tool else id(side),
        lambda side: side.tool or id(side),
        lambda side: side.key,
        lambda side: (bool(side.tool), side.name),
        lambda side: (bool(side.tool), side.is_result, side.name in PROMPTERS),
    ]
    return paired(ours, theirs, keys)


def _is_match(a: Side | None, b: Side | None) -> bool:
    return bool(a and b and a.key == b.key)


def _row(a: Side | None, b: Side | None, moved: set[tuple[bool, str, str]], acts: bool) -> Row:
    present = [side for side in (a, b) if side]
    only_reads = all(side.tool and has_reading_name(side.tool) for side in present)
    if not _is_match(a, b) and all(side.key in moved for side in present):
        return Row(a, b, Change.MOVED, Weight.SLIGHT if only_reads else Weight.DECISIVE)
    if a is None or b is None:
        [side] = present
        is_deed = side.failed or bool(side.tool and not only_reads) or "```" in side.text
        return Row(a, b, Change.ONLY_LEFT if a else Change.ONLY_RIGHT, Weight.DECISIVE if is_deed else Weight.NOTABLE)
    if a.tool != b.tool:
        return Row(a, b, Change.TOOL, Weight.DECISIVE)
    if a.failed != b.failed:
        return Row(a, b, Change.ERROR, Weight.DECISIVE)
    if a.name == b.name and text_diff.may_be_equal(a.text, b.text):
        return Row(a, b, Change.SAME, Weight.NONE)
    if a.tool:
        return Row(a, b, Change.ARGUMENTS, Weight.DECISIVE)
    if a.is_result or a.failed or (a.event.event_type == EventType.OBSERVATION and a.name not in PROMPTERS):
        is_same = text_diff.may_be_equal(VARIES.sub("#", a.text), VARIES.sub("#", b.text))
        return Row(a, b, *((Change.WORDING, Weight.SLIGHT) if is_same else (Change.RESULT, Weight.DECISIVE)))
    return Row(a, b, *_of_speech(a, b, acts))


def _result_row(a: Side | None, b: Side | None, of_calls: Row) -> Row:
    """Other calls get other results, which is no news, unless only one of them fails."""
    row = _row(a, b, set(), acts=True)
    if of_calls.change == Change.SAME or row.change in (Change.SAME, Change.ERROR):
        return row
    return Row(a, b, Change.RESULT if a and b else row.change, Weight.SLIGHT)


def _of_speech(a: Side, b: Side, acts: bool) -> tuple[Change, Weight]:
    """Where agents also call tools, numbers in messages that are worded differently anyway say little."""
    if a.name in INSTRUCTIONS:
        return Change.PROMPT, Weight.NOTABLE
    texts = [PLACEHOLDER.sub(r"\g<type>", side.text[:COMPARED_CHARACTERS]) for side in (a, b)]
    ours, theirs = (set(WORD.findall(FACT.sub(" ", text).casefold())) for text in texts)
    is_alike = len(ours & theirs) >= SAME_SPEECH * len(ours | theirs)
    our_facts, their_facts = (set(FACT.findall(LIST_NUMBER.sub(" ", text))) for text in texts)
    contradict = our_facts - their_facts and their_facts - our_facts
    our_code, their_code = ([code.strip() for code in CODE.findall(text)] for text in texts)
    if our_code != their_code or (contradict and (is_alike or not acts)):
        return Change.VALUE if is_alike or (our_code and their_code) else Change.MESSAGE, Weight.DECISIVE
    if a.name != b.name or not is_alike or bool(NEGATION.search(texts[0])) != bool(NEGATION.search(texts[1])):
        return Change.MESSAGE, Weight.NOTABLE
    return Change.WORDING, Weight.SLIGHT


def _sorted(value: Json) -> Json:
    return json.loads(json.dumps(value, sort_keys=True)) if isinstance(value, dict | list) else value
