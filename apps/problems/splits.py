"""Tells the parts of a split apart, when the hub sees one fault in both."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from apps.detection.outline import outline
from apps.incidents.shapes import Trajectory
from apps.redaction.placeholders import PLACEHOLDER

MAX_TERMS = 250
PASSAGE = 400  # characters of each text
WORD = re.compile(r"\w[\w.-]*\w")

# The share of what sets a part apart that a new run must have, to join it.
ENOUGH = 0.5


def terms_of(trajectory: Trajectory) -> list[int]:
    distinct = islice(dict.fromkeys(_phrases(trajectory)), MAX_TERMS)
    return sorted(zlib.crc32(phrase.encode()) >> 1 for phrase in distinct)


def part_for(terms: Sequence[int], parts: Mapping[int, list[set[int]]], rest: set[int]) -> int | None:
    own = set(terms)
    shares = [(len(own & mark) / len(mark), part) for part, runs in parts.items() for mark in _marks(runs, rest)]
    share, part = max(shares, default=(0, None))
    return part if share >= ENOUGH else None


def _marks(runs: list[set[int]], rest: set[int]) -> list[set[int]]:
    """What all of a part's runs have and the rest lack. If that is nothing, each run counts alone."""
    shared = set.intersection(*runs) - rest
    return [shared] if shared else [own for run in runs if (own := run - rest)]


def _phrases(trajectory: Trajectory) -> Iterator[str]:
    """The most telling first."""
    run = outline(trajectory)
    yield f"in {trajectory.framework}"
    for crash in run.crashes[-1:]:
        yield from _words(f"error of {crash.speaker}", crash.text[-PASSAGE:])
    yield from (f"called {call.tool}" for call in run.calls)
    yield from _words("asked", run.task)
    for call in run.calls:
        if call.failed:
            yield from _words(f"error of {call.tool}", call.result[-PASSAGE:])
        for key, value in () if call.only_reads or call.is_workbench else call.arguments:
            yield from _words(f"{call.tool} {key}", value)
    for reply in run.replies[-1:]:
        yield from _words("answered", reply.text)


def _words(role: str, text: str) -> Iterator[str]:
    return (f"{role} {word}" for word in WORD.findall(PLACEHOLDER.sub(" ", text[:PASSAGE]).lower()))
