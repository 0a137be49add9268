"""Two runs side by side, with their tool calls lined up."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from enum import StrEnum
from itertools import zip_longest
from typing import TypeVar

from apps.detection.outline import Call, Outline, Turn, outline
from apps.incidents.shapes import Trajectory
from apps.redaction.placeholders import PLACEHOLDER

Item = TypeVar("Item")


class Difference(StrEnum):
    """Of the left run, from the right one."""

    EXTRA = "extra"
    MISSING = "missing"
    MOVED = "moved"  # the other run makes the same call, earlier or later
    ARGUMENTS = "arguments"
    RESULT = "result"  # only one of the two calls failed


@dataclass(frozen=True)
class Side:
    turns: list[Turn]  # since the call before
    call: Call | None

    @property
    def positions(self) -> list[int]:
        own = (self.call.position, self.call.result_position) if self.call else ()
        return [*(turn.position for turn in self.turns), *(position for position in own if position is not None)]


@dataclass(frozen=True)
class Row:
    left: Side
    right: Side
    difference: Difference | None = None
    arguments: list[str] = field(default_factory=list)  # the names of those that differ


def align(left: Trajectory, right: Trajectory) -> list[Row]:
    """The last row has no calls, and holds what was said after them. A long run is read as thinly as its outline."""
    runs = outline(left), outline(right)
    ours, theirs = (sorted([*run.calls, *run.user_calls], key=lambda call: call.position) for run in runs)
    pairs = paired(ours, theirs, [_whole, lambda call: call.tool])
    moved = {_whole(a) for a, b in pairs if a and not b} & {_whole(b) for a, b in pairs if b and not a}
    our_talk, their_talk = _Talk(runs[0], ours), _Talk(runs[1], theirs)
    rows = []
    for a, b in pairs:
        arguments = _differing(a, b) if a and b else []
        our_turns, their_turns = our_talk.before(a) if a else [], their_talk.before(b) if b else []
        # Beside a call that only one run makes, the other's conversation keeps pace.
        sides = (
            Side(our_turns if a else our_talk.take(len(their_turns)), a),
            Side(their_turns if b else their_talk.take(len(our_turns)), b),
        )
        rows.append(Row(*sides, Difference.ARGUMENTS if arguments else _difference(a, b, moved), arguments))
    return [*rows, Row(Side(our_talk.take(), None), Side(their_talk.take(), None))]


def arguments_of(call: Call) -> dict[str, list[str]]:
    """Each value at any depth, under the nearest key."""
    by_name = defaultdict(list)
    for name, value in call.arguments:
        by_name[name].append(value)
    return dict(by_name)


def paired(
    ours: list[Item], theirs: list[Item], keys: list[Callable[[Item], Hashable]]
) -> list[tuple[Item | None, Item | None]]:
    """By the first key, and then what lies between its matches by the next."""
    if not (keys and ours and theirs):
        return [*zip_longest(ours, []), *zip_longest([], theirs)]
    matcher = SequenceMatcher(None, [*map(keys[0], ours)], [*map(keys[0], theirs)], autojunk=False)
    pairs: list[tuple[Item | None, Item | None]] = []
    for operation, start, end, their_start, their_end in matcher.get_opcodes():
        these, those = ours[start:end], theirs[their_start:their_end]
        pairs += zip(these, those, strict=True) if operation == "equal" else paired(these, those, keys[1:])
    return pairs


def _whole(call: Call) -> Hashable:
    return call.tool, tuple(sorted((name, PLACEHOLDER.sub("", value)) for name, value in call.arguments))


def _differing(one: Call, other: Call) -> list[str]:
    ours, theirs = arguments_of(one), arguments_of(other)
    return [name for name in ours | theirs if not _may_be_equal(ours.get(name, []), theirs.get(name, []))]


def _may_be_equal(ours: list[str], theirs: list[str]) -> bool:
    """Each run has its own placeholders, so a hidden value may be any."""
    return len(ours) == len(theirs) and all(
        PLACEHOLDER.sub("", a) == PLACEHOLDER.sub("", b) or PLACEHOLDER.fullmatch(a) or PLACEHOLDER.fullmatch(b)
        for a, b in zip(ours, theirs, strict=True)
    )


def _difference(ours: Call | None, theirs: Call | None, moved: set[Hashable]) -> Difference | None:
    if ours and theirs:
        return Difference.RESULT if ours.failed != theirs.failed else None
    if (only := ours or theirs) and _whole(only) in moved:
        return Difference.MOVED
    return Difference.EXTRA if ours else Difference.MISSING


class _Talk:
    """Hands out a run's turns in order, and none from beyond its next call."""

    def __init__(self, run: Outline, calls: list[Call]) -> None:
        self._turns = sorted([*run.requests, *run.replies, *run.crashes], key=lambda turn: turn.position)
        self._next_calls = deque(call.position for call in calls)

    def take(self, most: int | None = None) -> list[Turn]:
        due = [turn for turn in self._turns if not self._next_calls or turn.position < self._next_calls[0]][:most]
        del self._turns[: len(due)]
        return due

    def before(self, call: Call) -> list[Turn]:
        turns = self.take()
        self._next_calls.remove(call.position)
        return turns
