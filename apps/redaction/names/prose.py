"""Names and street addresses in prose, as the tagger sees them. Other scripts have rules of their own."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from apps.redaction.detect.batches import BATCH_SIZE, SEPARATOR
from apps.redaction.names import addresses, chinese, greek_cyrillic, japanese_korean, signatures
from apps.redaction.names.bare_names import is_clearly_a_person
from apps.redaction.names.east_asian_lexicon import HAN
from apps.redaction.names.lexicon import MONTHS_AS_NAMES, Trait, phrase, traits
from apps.redaction.names.status_messages import opens_a_status
from apps.redaction.names.tagger import ADDRESS, PERSON, TOKEN, Floats, Tagger
from apps.redaction.normalize.unescape import MASK
from apps.redaction.normalize.words import WORD, is_inside_random_id
from apps.redaction.recognizers import cues
from apps.redaction.spans import Entity, Span

# A run of tokens extends as far as they reach EDGE, and is hidden if its best one reaches the figure for its kind.
# A wrong guess is spread through the whole run, so the less the lexicon backs a guess, the surer the tagger must be.
EDGE = 0.35
FULL_NAME = 0.5
NAME = 0.6
UNLISTED_WORD = 0.8  # or a name that is also an everyday word
DOUBTFUL_WORD = 0.95  # also a place, a month, a language or an acronym, or unlisted and in lower case
NEVER = 2.0
ACRONYM = 3  # letters
ADDRESS_GAP = 6  # signs and line breaks that an address runs across, as in a quoted e-mail

# Characters tagged at a time, which bounds memory on a huge string. The overlap holds any address with its context.
CHUNK, OVERLAP = 2 * BATCH_SIZE, 500

_LISTED = Trait.GIVEN_NAME | Trait.SURNAME
_RANDOM_ID = re.compile(r"\d[A-Za-z]{2,20}\d{1,20}[A-Za-z]")
# The rest of a row such as `Mem: 15Gi 8.1Gi 1.2Gi`. Three plain groups of digits could be somebody's phone number.
_FIGURES = re.compile(r":(?: {1,20}+\d[\d.,]{0,15}+ ?[KMGT]i?B?\b|(?: {2,20}+\d{1,15}+){3}|(?: [1-9]\d{2,15}+){4})")
_CAMEL_CASE = re.compile(r"[a-z]{3}[A-Z]")  # not McLeod or MacKay
_OPTION = re.compile(r" --?[A-Za-z]")
_WORD_END = re.compile(r"[.,!?]?(?:\s|\Z)|['’]s")
_LINE_START = re.compile(r"\n[-–—~]?\Z")
_SIGNS = re.compile(r"[^\w\0]*")
_LAST_WORD, _NEXT_WORD = re.compile(r"(\w+)[ -]\Z"), re.compile(r"\A[ -](\w+)")
# What says that a person follows, even one who shares a name with a brand or a city.
_INTRODUCTION = re.compile(
    r"(?i)\b(?:name(?: is|['’]s|d)?|i am|i['’]?m|this is|dear|hi|hello|hey|thanks|thank you|cheers|regards"
    r"|mrs?|ms|miss|dr|customer|passenger|patient|guest|(?:spoke|talked) (?:to|with))[,.:]?\s{1,2}\Z"
)
# The tagger takes most names before a word for goods for a brand. These are the signs that one is a person after all.
_BEFORE_GOODS = re.compile(r"([A-Z][a-z]{1,15}+ [A-Z][a-z]{1,20}+) (?=([a-z]{2,15}+)( (?:the|an?|his|her|our|my) )?)")
_ADDRESSED = re.compile(r"(?i)\b(?:ask|tell|told|give|gave|offer|owe|colleague|friend|wife|husband|son|daughter) \Z")
_WHEN = re.compile(r"(?i)\b(?:the|in|of|on|until|since|during|last|next|early|late|mid)[ -]\Z")
_WHERE = re.compile(r"(?i)\b(?:in|near|via) \Z")
_MID_SENTENCE = re.compile(r"\w \Z")
_NEARBY = 30  # characters

_GREEK_OR_CYRILLIC = re.compile(f"[{greek_cyrillic.LETTERS}]")
_GREEK_OR_CYRILLIC_PROSE = re.compile(r"\b[ά-ώа-џ]")
_CJK = f"{HAN}々ぁ-ー가-힣"
_EAST_ASIAN, _NOT_EAST_ASIAN = re.compile(f"[{_CJK}]"), re.compile(f"[^{_CJK}]+")
_FROM_EAST_ASIAN = re.compile(f"[{_CJK}].*")  # to the end of the line
_OTHER_SCRIPTS = re.compile(f"[{greek_cyrillic.LETTERS}{_CJK}]+")


class NameFinder:
    def __init__(self) -> None:
        self._tagger = Tagger()

    def find(self, described: dict[str, list[int]], batch: str) -> Iterator[Span]:
        yield from signatures.find(batch)
        yield from _people_before_goods(batch)
        scripts = "" if batch.isascii() else "".join(_OTHER_SCRIPTS.findall(batch))
        if _GREEK_OR_CYRILLIC.search(scripts):
            yield from greek_cyrillic.find(batch)
        if not _EAST_ASIAN.search(scripts):
            yield from self._tag_in_chunks(batch, described)
            return
        for line in _FROM_EAST_ASIAN.finditer(batch):
            for span in (*chinese.find(line[0]), *japanese_korean.find(line[0])):
                yield span._replace(start=line.start() + span.start, end=line.start() + span.end)
        # The tagger reads what is left, as in 请联系John Smith核对, and must not take the characters in between.
        for span in self._tag_in_chunks(_EAST_ASIAN.sub(" ", batch), described):
            for piece in _NOT_EAST_ASIAN.finditer(batch, span.start, span.end):
                yield span._replace(start=piece.start(), end=piece.end())

    def _tag_in_chunks(self, batch: str, described: dict[str, list[int]]) -> Iterator[Span]:
        for offset in range(0, len(batch), CHUNK):
            first = max(0, offset - OVERLAP)
            for span in self._tag(batch[first : offset + CHUNK + OVERLAP], described):
                if first + span.end > offset and first + span.start < offset + CHUNK:
                    yield span._replace(start=first + span.start, end=first + span.end)

    def _tag(self, batch: str, described: dict[str, list[int]]) -> Iterator[Span]:
        tokens = TOKEN.findall(batch)
        ends = np.fromiter(map(len, tokens), np.intp, len(tokens)).cumsum()
        chances = self._tagger.probabilities(tokens, described)
        for run, chance in _runs(chances[:, PERSON]):
            is_introduced = bool(_INTRODUCTION.search(_before(batch, int(ends[run[0]]) - len(tokens[run[0]].lstrip()))))
            kept = _name(_words(tokens, run), chance, is_introduced=is_introduced)
            place = _place(batch, tokens, ends, kept)
            if place and not _is_left_to_rules(batch, *place) and (is_introduced or not _is_a_thing(batch, *place)):
                yield Span(*place, Entity.PERSON, guessed=True)
        for run, chance in _joined(tokens, _runs(chances[:, ADDRESS])):
            if place := _place(batch, tokens, ends, addresses.believed(_words(tokens, run), chance)):
                yield from addresses.whole(batch, *place)


def _words(tokens: list[str], run: range) -> dict[int, str]:
    words = {index: word for index in run if (word := tokens[index].strip())[:1].isalnum() or word == "&"}
    return {index: word for index, word in words.items() if not _is_flag(tokens, index)}


def _place(batch: str, tokens: list[str], ends: NDArray[np.intp], kept: list[int]) -> tuple[int, int] | None:
    """Where these tokens are in the batch, unless they are code, part of an id or the heading of a row of figures."""
    if not kept or _is_code(tokens, kept):
        return None
    start, end = int(ends[kept[0]]) - len(tokens[kept[0]].lstrip()), int(ends[kept[-1]])
    is_id = _RANDOM_ID.search(batch, start, end) or is_inside_random_id(batch, start, end)
    return None if is_id or (len(kept) == 1 and _FIGURES.match(batch, end)) else (start, end)


def _is_left_to_rules(text: str, start: int, end: int) -> bool:
    """The tagger knows Greek and Cyrillic names in English sentences only. In their own, it takes Клиент for one."""
    if text[start:end].isascii():
        return False
    around = _before(text, start) + text[start : end + _NEARBY].partition("\0")[0]
    is_foreign = _GREEK_OR_CYRILLIC_PROSE.search(around) or not re.search("[a-z]", around)
    return bool(is_foreign and _GREEK_OR_CYRILLIC.search(text, start, end))


def _people_before_goods(text: str) -> Iterator[Span]:
    """`Give Maria Lopez coffee` and `Tom Becker drills the holes`, but not `my Eileen Fisher cardigan`."""
    for match in _BEFORE_GOODS.finditer(text):
        if traits(match[2]) & Trait.GOODS and is_clearly_a_person(match[1]):
            before, is_verb = _before(text, match.start()), match[3] and match[2].endswith("s")
            if (
                _ADDRESSED.search(before)
                or _INTRODUCTION.search(before)
                or (is_verb and not _MID_SENTENCE.search(before))
            ):
                yield Span(*match.span(1), Entity.PERSON, guessed=True)


def _is_a_thing(text: str, start: int, end: int) -> bool:
    """Whether this is a month or a city by the word before it, an idiom, a status, or a listed namesake."""
    before, words = _before(text, start), WORD.findall(text, start, end)
    if opens_a_status(text, start, end, before):
        return True
    if len(words) == 1 and words[0].title() in MONTHS_AS_NAMES and _WHEN.search(before):
        return True
    if len(words) == 1 and traits(words[0]) & (Trait.PLACE | Trait.MAJOR_PLACE) and _WHERE.search(before):
        return True
    if text[start + 1 : end].islower() and traits(phrase(words)) & Trait.IDIOM:
        return True
    left, right = _LAST_WORD.findall(before), _NEXT_WORD.findall(text[end : end + _NEARBY])
    forms = (words, left + words, words + right)
    return any(traits(phrase(form)) & Trait.NAMESAKE for form in forms)


def _before(text: str, start: int) -> str:
    return cues.before(text, start, _NEARBY)


def _runs(chances: Floats) -> Iterator[tuple[range, float]]:
    changes = np.flatnonzero(np.diff(chances >= EDGE, prepend=False, append=False))
    for first, stop in changes.reshape(-1, 2).tolist():
        yield range(first, stop), float(chances[first:stop].max())


def _joined(tokens: list[str], runs: Iterable[tuple[range, float]]) -> list[tuple[range, float]]:
    """The lines of an address as one run."""
    joined: list[tuple[range, float]] = []
    for run, chance in runs:
        if joined and run.start - joined[-1][0].stop <= ADDRESS_GAP:
            last, best = joined[-1]
            if _SIGNS.fullmatch("".join(tokens[last.stop : run.start])):
                joined[-1] = range(last.start, run.stop), max(best, chance)
                continue
        joined.append((run, chance))
    return joined


def _is_flag(tokens: list[str], index: int) -> bool:
    """The `p` of `-p`, or a small letter left next to a placeholder."""
    word, left = tokens[index], "".join(tokens[max(0, index - 2) : index])
    if word.islower() and word.isalpha() and left.endswith((" -", "--")):
        return True
    neighbours = left[-1:] + "".join(tokens[index + 1 : index + 2])
    return len(word.strip()) == 1 and word.islower() and MASK in neighbours


def _is_code(tokens: list[str], kept: list[int]) -> bool:
    """A lone word in lower case is a name only in running text, not in `arn:aws`, `(alice)` or `mongo -p`."""
    token, following = tokens[kept[0]], "".join(tokens[kept[0] + 1 : kept[0] + 3])
    if all(tokens[index].islower() for index in kept) and _OPTION.match("".join(tokens[kept[-1] + 1 : kept[-1] + 4])):
        return True
    if len(kept) > 1 or not token.islower():
        return False
    if {*tokens[kept[0] - 1 : kept[0]], *tokens[kept[0] + 1 : kept[0] + 2]} <= {SEPARATOR}:  # a bare value
        return True
    stands_apart = token.startswith(" ") or _LINE_START.search("".join(tokens[max(0, kept[0] - 3) : kept[0]]) or "\n")
    return not (stands_apart and _WORD_END.match(following))


def _name(words: dict[int, str], chance: float, *, is_introduced: bool) -> list[int]:
    """The words that can begin or end the name, if it is one."""
    has_capitals = not all(word.islower() for word in words.values())
    kept = {index: word for index, word in words.items() if _can_be_name(word, has_capitals)}
    whole = [word for word in kept.values() if len(word) > 1]
    if not whole or all(traits(word) & Trait.PRODUCT for word in whole):
        return []
    if len(whole) > 1 and _is_phrase(whole):
        return []
    needed = FULL_NAME if len(kept) > 1 else _needed_alone(whole[0])
    if is_introduced and needed != NEVER:
        needed = EDGE if traits(whole[0]) & _LISTED else NAME
    return list(kept) if chance >= needed else []


def _is_phrase(words: list[str]) -> bool:
    """`Max Retries`: dictionary words, of which the last is nobody's name."""
    is_named = traits(words[-1]) & (_LISTED | Trait.RARE_SURNAME)
    return not is_named and all(traits(word) & Trait.ORDINARY for word in words)


def _needed_alone(word: str) -> float:
    known_as = traits(word)
    if word.isupper() and (len(word) <= ACRONYM or not known_as & _LISTED):
        return NEVER
    if _CAMEL_CASE.search(word) and not known_as & _LISTED:
        return NEVER
    if word.isupper() or known_as & Trait.MAJOR_PLACE or word.title() in MONTHS_AS_NAMES:
        return DOUBTFUL_WORD
    if known_as & Trait.PROPER and not known_as & Trait.GIVEN_NAME:
        return DOUBTFUL_WORD
    if not known_as & _LISTED:
        return DOUBTFUL_WORD if word.islower() or known_as & Trait.COMMON else UNLISTED_WORD
    return UNLISTED_WORD if known_as & Trait.COMMON else NAME


def _can_be_name(word: str, has_capitals: bool) -> bool:
    known_as = traits(word)
    if not word[0].isalpha() or (has_capitals and word.islower()):
        return False
    return len(word) == 1 or bool(known_as & (_LISTED | Trait.RARE_SURNAME)) or not known_as & Trait.COMMON
