"""Each step as its prior and hashed numbers: its findings, signs and names, its words and its neighbours' words."""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from apps.contrast.findings import Finding
from apps.detection.outline import outline
from apps.diagnosis import acts, heuristics, prior, steps
from apps.incidents.shapes import Trajectory
from apps.redaction.placeholders import PLACEHOLDER

Terms: TypeAlias = NDArray[np.uint32]

# Raise it with any change to what a term stands for. Stored models of another version are trained again.
VERSION = 3

# All weights are held back by the same penalty, so these say how freely each kind is learned.
PRIOR_SCALE = 0.15
FINDING_SCALE = 0.25
SIGN_SCALE = 0.25
NAME_SCALE = 0.4
WORD_SCALE = 0.8

OPENING_WORDS = 15
NEIGHBOUR_WORDS = 200

# Keeps the few words of a short step from each weighing as much as a sign.
WORD_PADDING = 10

WORD = re.compile(r"[^\W\d_]{2,}")
MULTIPLIER = np.uint32(2654435761)

# The weight of this term says how far the prior is trusted.
PRIOR = "the prior"
PRIOR_TERM = zlib.crc32(PRIOR.encode())


@dataclass(frozen=True)
class Features:
    """`terms` and `values` start with the names, then the distinct words, in their order here."""

    prior: float  # a log probability
    finding: Finding | None
    reasons: list[str]
    names: list[str]
    words: list[str]
    terms: Terms
    values: NDArray[np.float32]


def of_run(trajectory: Trajectory, findings: Sequence[Finding]) -> list[Features]:
    seen, run = steps.glances(trajectory.events), outline(trajectory)
    done = acts.of_run(seen, run)
    shapes, names = heuristics.of_shape(seen, done, run), heuristics.of_names(seen, run)
    (priors, lifts, blamed), found = prior.of_run(run, done, shapes, findings), []
    for position, (words, bags) in enumerate(_wordings(seen)):
        numbers = dict.fromkeys(names[position], NAME_SCALE)
        signs = {name: SIGN_SCALE * strength for name, strength in shapes[position].strengths.items()}
        signs[PRIOR] = PRIOR_SCALE * priors[position]
        if finding := blamed.get(position):
            # In step with what it adds to the prior, so that one weight can take that back in a run of any length.
            lift = FINDING_SCALE * max(1, lifts[position])
            signs |= dict.fromkeys(["a finding", f"finding: {finding.kind}", f"fault: {finding.fingerprint}"], lift)
        terms = [_terms(numbers), *bags, _terms(signs)]
        worded = (np.full(len(bag), WORD_SCALE / (len(bag) + WORD_PADDING) ** 0.5) for bag in bags)
        values = np.concatenate([[*numbers.values()], *worded, [*signs.values()]], dtype=np.float32)
        reasons = shapes[position].reasons
        found.append(Features(priors[position], finding, reasons, [*numbers], words, np.concatenate(terms), values))
    return found


def _wordings(seen: Sequence[steps.Glance]) -> Iterator[tuple[list[str], list[Terms]]]:
    """Each step's distinct words, and its bags of terms, of which those words are the first."""
    texts = [WORD.findall(PLACEHOLDER.sub(" ", step.text).lower()) for step in seen]
    vocabulary = {word: zlib.crc32(word.encode()) for text in texts for word in set(text)}
    nothing = np.array([], np.uint32)
    hashed = [nothing, *(np.array([vocabulary[word] for word in text], np.uint32) for text in texts), nothing]
    for text, before, own, after in zip(texts, hashed, hashed[1:], hashed[2:], strict=False):
        distinct = list(dict.fromkeys(text))
        pairs = own[:-1] * MULTIPLIER + own[1:]
        others = [pairs, own[:OPENING_WORDS], before[:NEIGHBOUR_WORDS], after[:NEIGHBOUR_WORDS]]
        yield (
            distinct,
            [_terms(distinct), *(np.unique(bag) * MULTIPLIER + np.uint32(n) for n, bag in enumerate(others, 1))],
        )


def _terms(texts: Iterable[str]) -> Terms:
    return np.array([zlib.crc32(text.encode()) for text in texts], np.uint32)
