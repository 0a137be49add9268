"""Each step as hashed numbers: its signs, its names, its words and its neighbours' words."""

import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from apps.diagnosis import heuristics, steps
from apps.incidents.shapes import Trajectory
from apps.redaction.placeholders import PLACEHOLDER

Terms: TypeAlias = NDArray[np.uint32]

# Raise it with any change to what a term stands for. Stored models of another version are trained again.
VERSION = 2

# All weights are held back by the same penalty, so these say how freely each kind is learned.
SIGN_SCALE = 0.25
NAME_SCALE = 0.4
WORD_SCALE = 0.8

OPENING_WORDS = 15
NEIGHBOUR_WORDS = 200

# Keeps the few words of a short step from each weighing as much as a sign.
WORD_PADDING = 10

WORD = re.compile(r"[^\W\d_]{2,}")
MULTIPLIER = np.uint32(2654435761)


@dataclass(frozen=True)
class Features:
    """`terms` and `values` start with the phrases, then the distinct words, in their order here."""

    signs: heuristics.Signs
    phrases: list[str]
    words: list[str]
    terms: Terms
    values: NDArray[np.float32]


def of_run(trajectory: Trajectory) -> list[Features]:
    seen = steps.glances(trajectory.events)
    texts = [WORD.findall(PLACEHOLDER.sub(" ", step.text).lower()) for step in seen]
    vocabulary = {word: zlib.crc32(word.encode()) for text in texts for word in set(text)}
    hashed = [np.array([vocabulary[word] for word in text], np.uint32) for text in texts]
    nothing, found = np.array([], np.uint32), []
    shapes, names = heuristics.of_shape(seen, trajectory.goal or ""), heuristics.of_names(seen)
    for position, (own, shape, named) in enumerate(zip(hashed, shapes, names, strict=True)):
        distinct = list(dict.fromkeys(texts[position]))
        before = hashed[position - 1] if position else nothing
        after = hashed[position + 1] if position + 1 < len(seen) else nothing
        others = [
            own[:-1] * MULTIPLIER + own[1:],
            own[:OPENING_WORDS],
            before[:NEIGHBOUR_WORDS],
            after[:NEIGHBOUR_WORDS],
        ]
        bags = [_terms(distinct), *(np.unique(bag) * MULTIPLIER + np.uint32(n) for n, bag in enumerate(others, 1))]
        values = [
            np.array([*(SIGN_SCALE * strength for strength in shape.values()), *[NAME_SCALE] * len(named)]),
            *(np.full(len(bag), WORD_SCALE / (len(bag) + WORD_PADDING) ** 0.5) for bag in bags),
        ]
        terms = np.concatenate([_terms([*shape, *named]), *bags])
        found.append(Features(shape, [*shape, *named], distinct, terms, np.concatenate(values, dtype=np.float32)))
    return found


def _terms(texts: Iterable[str]) -> Terms:
    return np.array([zlib.crc32(text.encode()) for text in texts], np.uint32)
