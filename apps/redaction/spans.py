"""What gets hidden, and where it is."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple


class Entity(StrEnum):
    """In order of precedence, for text that is two things at once."""

    HIDDEN = "HIDDEN"
    EMAIL = "EMAIL"
    CARD = "CARD"
    IBAN = "IBAN"
    SECRET = "SECRET"
    NATIONAL_ID = "NATIONAL_ID"
    IP = "IP"
    BIRTH_DATE = "BIRTH_DATE"
    PHONE = "PHONE"
    ADDRESS = "ADDRESS"
    PERSON = "PERSON"
    USERNAME = "USERNAME"
    CUSTOM = "CUSTOM"  # found by an operator's own pattern


PRECEDENCE = {entity: rank for rank, entity in enumerate(Entity)}


class Span(NamedTuple):
    start: int
    end: int
    entity: Entity
    guessed: bool = False  # by a model, which is wrong more often than a rule


def merge(spans: Iterable[Span]) -> list[Span]:
    """Sorted, disjoint spans over the same characters. Of two that overlap, the earlier names the type."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda s: (s.start, -s.end, PRECEDENCE[s.entity])):
        if not merged or span.start >= merged[-1].end:
            merged.append(span)
        elif span.end > merged[-1].end:
            merged[-1] = merged[-1]._replace(end=span.end)
    return merged


class Regions:
    """Parts of a text, to test spans against."""

    def __init__(self, spans: Iterable[Span]) -> None:
        merged = merge(spans)
        self._starts = [span.start for span in merged]
        self._ends = [span.end for span in merged]

    def cover(self, span: Span) -> bool:
        index = bisect_right(self._starts, span.start) - 1
        return index >= 0 and span.end <= self._ends[index]

    def touch(self, span: Span) -> bool:
        index = bisect_left(self._starts, span.end) - 1
        return index >= 0 and span.start < self._ends[index]
