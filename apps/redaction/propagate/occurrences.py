"""Find the other occurrences of values that were found once."""

import re
from collections.abc import Collection, Iterable, Iterator

from ahocorasick_rs import AhoCorasick, MatchKind

from apps.redaction.names.lexicon import Trait, traits
from apps.redaction.normalize.words import fold, is_inside_random_id, is_word_edge
from apps.redaction.propagate.found_values import Reach, Value, is_term
from apps.redaction.propagate.term_matching import Terms, canonical
from apps.redaction.spans import PRECEDENCE, Entity, Span

_MONTHS = {"jan", "mar", "april", "may", "june", "july", "august"}
_DATE_BEFORE = re.compile(r"(?:\d(?:st|nd|rd|th)?|\b(?i:in|of|on|since|until|early|late|mid|next|last))[ -]\Z")
_DATE_AFTER = re.compile(r"[.,]?[ -]\d")
_DATE = re.compile(r"\d{1,4}[/.-]\d{2,4}")  # a card's expiry
_IN_LONGER_DATE = re.compile(r"\d[/.-]\0|\0[/.-]\d")
_MID_SENTENCE = re.compile(r"[\w,] \Z")
_NEARBY = 12  # characters read before an occurrence


class Spread:
    def __init__(self, values: Collection[Value]) -> None:
        terms = {value for value in values if is_term(value.entity, value.reach)}
        self._terms = Terms(value.text for value in terms)
        ranked = sorted(set(values) - terms, key=lambda value: (value.reach, -PRECEDENCE[value.entity]))
        widest = {value.text: value for value in ranked if value.text}.values()
        self._anywhere = [value for value in widest if value.reach is Reach.ANYWHERE]
        self._words = [value for value in widest if value.reach is not Reach.ANYWHERE]
        self._find_anywhere = AhoCorasick([value.text for value in self._anywhere], MatchKind.LeftmostLongest)
        self._find_words = AhoCorasick([value.text for value in self._words])

    def find(self, text: str) -> Iterator[Span]:
        yield from self._terms.find(text)
        if not self._anywhere and not self._words:
            return
        folded = fold(text)
        for index, start, end in self._find_anywhere.find_matches_as_indexes(folded):
            yield Span(start, end, self._anywhere[index].entity)
        words = [
            (self._words[index], start, end)
            for index, start, end in self._find_words.find_matches_as_indexes(folded, overlapping=True)
            if _stands_alone(text, start, end)
        ]
        names = [(start, end) for value, start, end in words if value.entity is Entity.PERSON]
        joined = _joined(text, names)
        for value, start, end in words:
            is_name_here = value.reach is Reach.CAPITALISED and _is_written_as_name(text, start, end)
            if value.reach is Reach.WORD or start in joined or is_name_here:
                yield Span(start, end, value.entity)


def mentioning(texts: Iterable[str], values: Collection[Value]) -> Iterator[str]:
    """The texts that hold any of the values, as a word or not."""
    search = AhoCorasick([value.text for value in values if value.text]).find_matches_as_indexes
    has_terms = any(is_term(value.entity, value.reach) for value in values)
    return (text for text in texts if search(fold(text)) or (has_terms and search(canonical(text).text)))


def _stands_alone(text: str, start: int, end: int) -> bool:
    if not (is_word_edge(text, start) and is_word_edge(text, end)):
        return False
    is_decimals = start > 1 and text[start - 1] == "." and text[start - 2].isdigit() and text[start:end].isdigit()
    is_in_date = _DATE.fullmatch(text, start, end) and _IN_LONGER_DATE.search(
        f"{text[max(0, start - 2) : start]}\0{text[end : end + 2]}"
    )
    return not is_decimals and not is_in_date and not is_inside_random_id(text, start, end)


def _joined(text: str, names: list[tuple[int, int]]) -> set[int]:
    """The starts of names that stand next to another, as in `will_li` and `mia brown`, but not in `Mia will`."""
    by_end = {end: start for start, end in names}
    joined = set()
    for start, end in names:
        gap = text[start - 1 : start] if start not in by_end else ""
        previous = by_end.get(start - len(gap))
        if previous is None or gap not in " ._-" or fold(text[previous : start - len(gap)]) == fold(text[start:end]):
            continue
        if gap != " " or text[previous].isupper() == text[start].isupper():
            joined |= {previous, start}
    return joined


def _is_written_as_name(text: str, start: int, end: int) -> bool:
    word, before = text[start:end], text[max(0, start - _NEARBY) : start]
    if not word[0].isupper() or before[-1:].isalpha() or text[end : end + 1].isalpha():
        return False
    if fold(word) in _MONTHS and (_DATE_BEFORE.search(before) or _DATE_AFTER.match(text, end)):
        return False
    if traits(word) & Trait.FUNCTION_WORD:  # "Will you" and "May I" are capitalised only for their place
        return not word.isupper() and bool(_MID_SENTENCE.search(before))
    return True
