"""What differs between two texts, word by word. A sign, an operator and a digit all count."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from apps.core.text import common_start
from apps.redaction.placeholders import PLACEHOLDER

# Comparing takes time by the square of this. Past it, all between the common start and the common end is marked.
MAX_TOKENS = 600
CONTEXT = 70  # characters on each side of a change
MAX_CHANGE = 400
MAX_SEGMENTS = 40

TOKEN = re.compile(r"<[A-Z_]{2,20}_[0-9a-f]{6}>|(?<![\w)])-?\d+(?:\.\d+)?(?!\w)|\w+|\s+|[<>=!]=|\S")


class Segment(NamedTuple):
    text: str
    is_changed: bool


def masked(text: str) -> str:
    """Each run has placeholders of its own, so only their type can be compared."""
    return PLACEHOLDER.sub(r"<\g<type>_000000>", text)


def may_be_equal(one: str, other: str) -> bool:
    """A value that is hidden in one run and shown in the other may be the same."""
    if masked(one) == masked(other):
        return True
    changes = ((a, b) for is_changed, a, b in _stretches(one, other) if is_changed)
    return bool(PLACEHOLDER.search(one + other)) and all(
        a and b and (PLACEHOLDER.fullmatch(a) or PLACEHOLDER.fullmatch(b)) for a, b in changes
    )


def segments(one: str, other: str) -> tuple[list[Segment], list[Segment]]:
    """Of each text, shortened to its changes and what is around them."""
    stretches = list(_stretches(one, other))
    sides: tuple[list[Segment], list[Segment]] = ([], [])
    for number, (is_changed, *texts) in enumerate(stretches[:MAX_SEGMENTS]):
        before, after = (MAX_CHANGE, CONTEXT) if is_changed else (CONTEXT * (number > 0), CONTEXT)
        after *= is_changed or number < len(stretches) - 1
        for side, text in zip(sides, texts, strict=True):
            side += [Segment(shortened(text, before or 0, after), is_changed)] if text else []
    if len(stretches) > MAX_SEGMENTS:
        for side in sides:
            side.append(Segment(" …", False))
    return sides


def shortened(text: str, start: int, end: int) -> str:
    if len(text) <= start + end + CONTEXT:
        return text
    return f"{text[:start]} … {text[len(text) - end :]}"


def _stretches(one: str, other: str) -> Iterator[tuple[bool, str, str]]:
    """Whether it is changed, and its text on each side."""
    ours, theirs = TOKEN.findall(one), TOKEN.findall(other)
    a, b = TOKEN.findall(masked(one)), TOKEN.findall(masked(other))
    start = common_start(a, b)
    end = common_start(a[start:][::-1], b[start:][::-1])
    a, b = a[start : len(a) - end], b[start : len(b) - end]
    middle = [("replace", 0, len(a), 0, len(b))] if a or b else []
    if middle and max(len(a), len(b)) <= MAX_TOKENS:
        middle = [*SequenceMatcher(str.isspace, a, b, autojunk=False).get_opcodes()]
    for kind, i, j, k, m in [
        ("equal", -start, 0, -start, 0),
        *middle,
        ("equal", len(a), len(a) + end, len(b), len(b) + end),
    ]:
        if i < j or k < m:
            yield kind != "equal", "".join(ours[start + i : start + j]), "".join(theirs[start + k : start + m])
