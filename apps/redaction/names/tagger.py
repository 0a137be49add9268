"""A small convolutional tagger that marks names and street addresses. `training/tagger.py` trains it.

It reads what the lexicon knows of each word, its spelling, and sixteen tokens on either side.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from apps.redaction.detect.batches import SEPARATOR
from apps.redaction.names.lexicon import spelling, traits
from apps.redaction.normalize.words import WORD

WEIGHTS_FILE = Path(__file__).parents[1] / "data" / "tagger.npz"

OTHER, PERSON, ADDRESS = range(3)
DILATIONS = (1, 1, 2, 4, 8)
RADIUS = sum(DILATIONS)
WINDOW = 2048  # tokens at a time, which keeps the matrices in the processor's cache
FEATURES = 11  # for each token
COMMON, LONGEST_COMMON = 50_000, 40  # tokens that are described once a process
UNKNOWN = 0  # the row of zeros, for a feature that training never saw

# A token carries the spaces before it, so the tokens of a text add up to the text.
TOKEN = re.compile(rf"{SEPARATOR}|[^\S\n]*+(?:{WORD.pattern}|\d+|(?!{SEPARATOR})[\s\S])|[^\S\n]++")

Floats = NDArray[np.float32]


def features(token: str, known_as: int | None = None) -> list[str]:
    text = token.lstrip(" \t\r\xa0") or " "
    gap = min(len(token) - len(text), 2)
    if text.isdigit():
        is_year = len(text) == 4 and text[:2] in ("18", "19", "20")
        return [f"digits:{min(len(text), 12)}:{gap}", f"number:{is_year}:{text[0] == '0'}", f"gap:{gap}"]
    if not text[0].isalpha():
        return [f"sign:{text[0]}", f"sign:{text[0]}:{gap}", f"gap:{gap}"]
    word = spelling(text)
    case = "lower" if text.islower() else "upper" if text.isupper() else "title" if text.istitle() else "mixed"
    bits = traits(text) if known_as is None else known_as
    return [
        f"word:{word}",
        f"prefix:{word[:3]}",
        f"suffix:{word[-2:]}",
        f"suffix:{word[-3:]}:3",
        f"suffix:{word[-4:]}:4",
        f"traits:{bits}",
        f"name:{bits & 63}:{case}",
        f"thing:{bits >> 6 & 63}:{case}",
        f"case:{case}:{gap}:{text[0].isupper()}",
        f"length:{min(len(text), 14)}:{case}",
        f"script:{min(ord(max(text)) >> 7, 12)}",
    ]


class Tagger:
    def __init__(self) -> None:
        with np.load(WEIGHTS_FILE) as file:
            names = file["features"].tobytes().decode().split("\0")
            self._weights = {name: file[name].astype(np.float32) for name in file if name != "features"}
        self._rows = {name: row for row, name in enumerate(names)}
        # It outlives a redaction, so it takes only the words and signs that the model was trained on.
        self._common: dict[str, list[int]] = {}

    def probabilities(self, tokens: list[str], described: dict[str, list[int]]) -> Floats:
        """For each token, how likely it is OTHER, PERSON or ADDRESS. Nothing is read across a SEPARATOR.

        Describing a token costs more than tagging it, so the caller keeps `described` from one batch to the next.
        """
        distinct = {token: index for index, token in enumerate(dict.fromkeys(tokens))}
        ids = np.fromiter(map(distinct.__getitem__, tokens), np.intp, len(tokens))
        described.update({token: self._feature_rows(token) for token in distinct if token not in described})
        rows = np.array([described[token] for token in distinct], np.intp)
        is_break = ids == distinct.get(SEPARATOR, -1)
        return np.concatenate(list(self._windows(rows, ids, is_break)))

    def _feature_rows(self, token: str) -> list[int]:
        if rows := self._common.get(token):
            return rows
        rows = [self._rows.get(name, UNKNOWN) for name in features(token)]
        rows += [UNKNOWN] * (FEATURES - len(rows))
        if (
            rows[0] != UNKNOWN
            and not token[-1].isdigit()
            and len(token) < LONGEST_COMMON
            and len(self._common) < COMMON
        ):
            self._common[token] = rows
        return rows

    def _windows(self, rows: NDArray[np.intp], ids: NDArray[np.intp], is_break: NDArray[np.bool_]) -> Iterator[Floats]:
        texts = np.cumsum(is_break) * 2 - is_break
        for start in range(0, len(ids), WINDOW):
            first = max(0, start - RADIUS)
            window = slice(first, start + WINDOW + RADIUS)
            used, places = np.unique(ids[window], return_inverse=True)
            state = self._weights["embedding"].take(rows[used].T, axis=0).sum(axis=0)[places]
            yield self._classify(state, texts[window])[start - first :][:WINDOW]

    def _classify(self, state: Floats, texts: NDArray[np.int_]) -> Floats:
        for layer, step in enumerate(DILATIONS):
            left, centre, right = self._weights[f"kernel{layer}"]
            across = np.flatnonzero(texts[step:] != texts[:-step])
            mixed = state @ centre
            mixed += self._weights[f"bias{layer}"]
            from_left, from_right = state[:-step] @ left, state[step:] @ right
            from_left[across] = from_right[across] = 0
            mixed[step:] += from_left
            mixed[:-step] += from_right
            state += np.maximum(mixed, 0, out=mixed)
        scores = state @ self._weights["output"] + self._weights["output_bias"]
        odds: Floats = np.exp(scores - scores.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        return odds
