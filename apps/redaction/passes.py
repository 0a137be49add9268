"""Detect, spread and replace, until nothing changes.

Hiding one value alters the context of the next, so one pass could leave work for a second. Repeating here is what makes
redacting twice change nothing. Only text that changed is analysed again.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain

from apps.redaction.detect.batches import find_in_each
from apps.redaction.detect.detector import Detector
from apps.redaction.detect.value_patterns import outside_uuids
from apps.redaction.extract.walk import Field, Leaf, Walker
from apps.redaction.normalize.scripts import without_gaps
from apps.redaction.normalize.unescape import MASK, Reading
from apps.redaction.placeholders import placeholder
from apps.redaction.propagate.found_values import Value, is_term, term, to_spread
from apps.redaction.propagate.known_values import Known
from apps.redaction.propagate.occurrences import Spread, mentioning
from apps.redaction.propagate.term_matching import Terms, canonical, forms_of
from apps.redaction.spans import Entity, Regions, Span, merge

# Real runs settle in two to five passes. In a long list the tagger can take a few more words each pass, so its
# guesses stop counting after a while, and text that still changes long after that is refused.
GUESSING_PASSES = 8
MAX_PASSES = 24

_UNMASKED = re.compile(rf"[^{MASK}\s](?:[^{MASK}]*[^{MASK}\s])?")
_JSON_MARK = re.compile('[",]')


class Unsettled(Exception):
    """The text still changed in the last pass."""


class Passes:
    def __init__(self, key: bytes, known: Known, *, deny: Iterable[str], allow: Iterable[str] = ()) -> None:
        self.found: set[Value] = set()
        self._key = key
        self._known = known
        self._given = set(map(term, forms_of(deny)))
        self._allow = Terms(forms_of(allow))
        self._readings: dict[str, Reading] = {}
        self._sought: set[Value] = set()
        self._spread = Spread(self._sought)
        self._clean: set[str] = set()

    def run(self, fields: Sequence[Field], detector: Detector | None = None) -> list[Field]:
        current = self._settle(fields, Walker(), detector)
        while (whole := self._hide_across_json(current)) != current:
            current = self._settle(whole, Walker(), detector)
        return current

    def _hide_across_json(self, fields: list[Field]) -> list[Field]:
        """A term such as `"room": 7` runs across the literals of JSON in a string, which are read one by one."""
        if not self._known.has_terms and not self._terms_across_json():
            return fields
        walker = Walker(read_json=False)
        readings = self._read({leaf for field in fields for leaf in walker.leaves(field)})
        found = find_in_each({reading.text for reading in readings.values()}, Terms(self._terms_across_json()).find)
        changes = {
            leaf: self._replace(reading, merge(self._permitted(reading.text, found[reading.text])))
            for leaf, reading in readings.items()
            if reading.text in found
        }
        return [walker.rewrite(field, changes) for field in fields] if changes else fields

    def _terms_across_json(self) -> list[str]:
        return [text for text, entity, reach in self._given if is_term(entity, reach) and _JSON_MARK.search(text)]

    def _settle(self, fields: Sequence[Field], walker: Walker, detector: Detector | None) -> list[Field]:
        current = list(fields)
        leaves = [walker.leaves(field) for field in current]
        for number in range(MAX_PASSES):
            readings = self._read(dict.fromkeys(chain.from_iterable(leaves)))
            detected = self._detect(readings, detector, guessing=number < GUESSING_PASSES) if detector else {}
            changes = self._changes(readings, detected) or self._changes(self._read_literally(readings), {})
            if not changes:
                return current
            for index, field in enumerate(current):
                if not changes.keys().isdisjoint(leaves[index]):
                    current[index] = walker.rewrite(field, changes)
                    leaves[index] = walker.leaves(current[index])
        raise Unsettled

    def _read(self, leaves: Collection[Leaf]) -> dict[Leaf, Reading]:
        new = {leaf.text: Reading(leaf.text) for leaf in leaves if leaf.text not in self._readings}
        self._readings |= new
        self._given.update(self._known.recover(new.values()))
        return {leaf: self._readings[leaf.text] for leaf in leaves}

    def _read_literally(self, readings: dict[Leaf, Reading]) -> dict[Leaf, Reading]:
        """What looked like an escape may not be one, as in `CORP\\nina`."""
        literal = {leaf: Reading(leaf.text, literally=True) for leaf, reading in readings.items() if reading.unescaped}
        self._given.update(self._known.recover(literal.values()))
        return literal

    def _detect(self, readings: dict[Leaf, Reading], detector: Detector, *, guessing: bool) -> dict[Leaf, list[Span]]:
        detected = {}
        for leaf, spans in detector.detect(readings):
            text = readings[leaf].text
            detected[leaf] = self._permitted(text, [span for span in spans if guessing or not span.guessed])
            for start, end, entity, guessed in detected[leaf]:
                self.found.update(to_spread(text[start:end], entity, guessed))
        return detected

    def _changes(self, readings: dict[Leaf, Reading], detected: dict[Leaf, list[Span]]) -> dict[Leaf, str]:
        repeats = self._repeats({reading.text for reading in readings.values()})
        return {
            leaf: self._replace(reading, merge(spans))
            for leaf, reading in readings.items()
            if (spans := detected.get(leaf, []) + repeats.get(reading.text, []))
        }

    def _repeats(self, texts: set[str]) -> dict[str, list[Span]]:
        """Text that held no repeat stays so until a value is found that it mentions."""
        values = self.found | self._given
        if new := values - self._sought:
            self._sought, self._spread = values, Spread(values)
            self._clean -= set(mentioning(self._clean, new))
        found = find_in_each(texts - self._clean, self._spread.find)
        repeats = {text: kept for text, spans in found.items() if (kept := self._permitted(text, spans))}
        self._clean |= texts - repeats.keys()
        return repeats

    def _permitted(self, text: str, spans: list[Span]) -> list[Span]:
        allowed = Regions(self._allow.find(text))
        pieces = _outside_placeholders(text, outside_uuids(text, spans))
        return [s for s in pieces if s.entity is Entity.HIDDEN or not allowed.cover(s)]

    def _replace(self, reading: Reading, spans: list[Span]) -> str:
        pieces, done = [], 0
        for span in spans:
            start, end = reading.locate(span.start, span.end)
            read = reading.text[span.start : span.end]
            value = (canonical if span.entity is Entity.HIDDEN else without_gaps)(read).text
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
