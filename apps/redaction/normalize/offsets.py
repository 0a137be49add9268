"""Rewrite a text, and keep a way back from the offsets of the result to those of the source."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from operator import attrgetter
from typing import NamedTuple


class _Edit(NamedTuple):
    start: int
    end: int
    source_start: int
    source_end: int


_START = attrgetter("start")


class Rewritten:
    __slots__ = ("_edits", "text")

    def __init__(self, source: str, pattern: re.Pattern[str], replace: Callable[[re.Match[str]], str]) -> None:
        edits: list[_Edit] = []

        def record(match: re.Match[str]) -> str:
            new = replace(match)
            if len(new) != len(match[0]):
                start = match.start() + (edits[-1].end - edits[-1].source_end if edits else 0)
                edits.append(_Edit(start, start + len(new), *match.span()))
            return new

        self.text = pattern.sub(record, source)
        self._edits = edits

    def locate(self, start: int, end: int) -> tuple[int, int]:
        """Where `text[start:end]` is in the source. What was replaced as one is never cut in two."""
        first = self._edit(bisect_right(self._edits, start, key=_START))
        last = self._edit(bisect_left(self._edits, end, key=_START))
        return (
            first.source_start if start < first.end else first.source_end + start - first.end,
            last.source_end + max(0, end - last.end),
        )

    def _edit(self, count: int) -> _Edit:
        return self._edits[count - 1] if count else _Edit(0, 0, 0, 0)
