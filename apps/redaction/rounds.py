"""Detect, spread and replace, until nothing changes.

Hiding one value alters the context of the next, so one pass could leave work for a second. Repeating here is what makes
redacting twice change nothing. Only text that changed is analysed again.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from apps.redaction.batches import SEPARATOR, find_in_each
from apps.redaction.detection import Detector
from apps.redaction.known import Known
from apps.redaction.placeholders import placeholder
from apps.redaction.reading import MASK, Reading
from apps.redaction.spans import Entity, Regions, Span, merge
from apps.redaction.spread import Spread
from apps.redaction.values import Value, named, to_spread
from apps.redaction.walk import Field, Leaf, Walker
from apps.redaction.words import fold

# Real runs settle in two to four. The limit keeps the time linear for text built to give up one word a round.
MAX_ROUNDS = 12

_UNMASKED = re.compile(rf"[^{MASK}\s](?:[^{MASK}]*[^{MASK}\s])?")


class Rounds:
    def __init__(self, key: bytes, known: Known, *, deny: Iterable[str], allow: Iterable[str] = ()) -> None:
        self.found: set[Value] = set()
        self._key = key
        self._known = known
        self._given = {named(term) for term in deny}
        self._allow = Spread(map(named, allow))
        self._readings: dict[str, Reading] = {}

    def run(self, fields: Sequence[Field], walker: Walker, detector: Detector | None = None) -> list[Field]:
        current = list(fields)
        for _ in range(MAX_ROUNDS):
            changes = self._changes(walker.leaves(current), detector)
            if not changes:
                break
            current = walker.rewrite(current, changes)
        return current

    def _changes(self, leaves: list[Leaf], detector: Detector | None) -> dict[Leaf, str]:
        new = {leaf.text: Reading(leaf.text) for leaf in leaves if leaf.text not in self._readings}
        self._readings |= new
        self._given.update(self._known.recover(fold(SEPARATOR.join(reading.text for reading in new.values()))))
        text_of = {leaf: self._readings[leaf.text].text for leaf in leaves}
        texts = dict.fromkeys(text_of.values())
        allowed = {text: Regions(spans) for text, spans in find_in_each(texts, self._allow.find).items()}

        def permitted(text: str, spans: Iterable[Span]) -> list[Span]:
            regions = allowed.get(text)
            return [span for span in spans if not regions or span.entity is Entity.HIDDEN or not regions.cover(span)]

        detected = {}
        for leaf, spans in detector.detect(text_of) if detector else ():
            text = text_of[leaf]
            detected[leaf] = permitted(text, _outside_placeholders(text, spans))
            for start, end, entity, guessed in detected[leaf]:
                self.found.update(to_spread(text[start:end], entity, guessed))

        repeats = find_in_each(texts, Spread(self.found | self._given).find)
        changes = {}
        for leaf, text in text_of.items():
            if leaf in detected or text in repeats:
                spans = detected.get(leaf, []) + permitted(text, _outside_placeholders(text, repeats.get(text, ())))
                if spans:
                    changes[leaf] = self._replace(self._readings[leaf.text], merge(spans))
        return changes

    def _replace(self, reading: Reading, spans: list[Span]) -> str:
        pieces, done = [], 0
        for span in spans:
            start, end = reading.locate(span.start, span.end)
            value = reading.text[span.start : span.end]
            pieces += [reading.original[done:start], placeholder(span.entity, value, self._key)]
            done = end
        return "".join([*pieces, reading.original[done:]])


def _outside_placeholders(text: str, spans: Iterable[Span]) -> Iterator[Span]:
    for span in spans:
        if text.find(MASK, span.start, span.end) < 0:
            yield span
            continue
        for piece in _UNMASKED.finditer(text, span.start, span.end):
            if any(map(str.isalnum, piece[0])):
                yield span._replace(start=piece.start(), end=piece.end())
