"""Names and street addresses in prose, as the tagger sees them."""

import re
from collections.abc import Iterator

import numpy as np

from apps.redaction.batches import BATCH_SIZE
from apps.redaction.lexicon import Trait, traits
from apps.redaction.reading import MASK
from apps.redaction.spans import Entity, Span
from apps.redaction.tagger import ADDRESS, PERSON, TOKEN, Floats, Tagger
from apps.redaction.words import is_inside_random_id

# A run of tokens extends as far as they reach EDGE, and is hidden if its best one reaches the figure for its kind.
# A wrong guess is spread through the whole run, so the less the lexicon backs a guess, the surer the tagger must be.
EDGE = 0.35
NAME = 0.6
UNLISTED_WORD = 0.85
DOUBTFUL_WORD = 0.95  # also a place, a language or an acronym, or unlisted and in lower case
NUMBERED_ADDRESS = 0.9
DOUBTFUL_ADDRESS = 0.99  # a corner, a street of one word, or all in lower case
NEVER = 2.0
ACRONYM = 3  # letters

# Characters tagged at a time, which bounds memory on a huge string. The overlap holds any address with its context.
CHUNK, OVERLAP = 2 * BATCH_SIZE, 500

_LISTED = Trait.GIVEN_NAME | Trait.SURNAME
_RANDOM_ID = re.compile(r"\d[A-Za-z]{2,20}\d{1,20}[A-Za-z]")
# The rest of a row such as `Mem: 15Gi 8.1Gi 1.2Gi`. Three plain groups of digits could be somebody's phone number.
_FIGURES = re.compile(r":(?: {1,20}+\d[\d.,]{0,15}+ ?[KMGT]i?B?\b|(?: {2,20}+\d{1,15}+){3}|(?: [1-9]\d{2,15}+){4})")
_OPTION = re.compile(r" --?[A-Za-z]")
_WORD_END = re.compile(r"[.,!?]?(?:\s|\Z)|['’]s")


class NameFinder:
    def __init__(self) -> None:
        self._tagger = Tagger()

    def find(self, described: dict[str, list[int]], batch: str) -> Iterator[Span]:
        for offset in range(0, len(batch), CHUNK):
            first = max(0, offset - OVERLAP)
            for span in self._tag(batch[first : offset + CHUNK + OVERLAP], described):
                if first + span.end > offset and first + span.start < offset + CHUNK:
                    yield span._replace(start=first + span.start, end=first + span.end)

    def _tag(self, batch: str, described: dict[str, list[int]]) -> Iterator[Span]:
        tokens = TOKEN.findall(batch)
        ends = np.fromiter(map(len, tokens), np.intp, len(tokens)).cumsum()
        chances = self._tagger.probabilities(tokens, described)
        for column, entity, judge in ((PERSON, Entity.PERSON, _name), (ADDRESS, Entity.ADDRESS, _address)):
            for run, chance in _runs(chances[:, column]):
                words = {index: word for index in run if (word := tokens[index].strip())[:1].isalnum() or word == "&"}
                words = {index: word for index, word in words.items() if not _is_flag(tokens, index)}
                if (kept := judge(words, chance)) and not _is_code(tokens, kept):
                    start, end = int(ends[kept[0]]) - len(words[kept[0]]), int(ends[kept[-1]])
                    is_id = _RANDOM_ID.search(batch, start, end) or is_inside_random_id(batch, start, end)
                    if not is_id and not (len(kept) == 1 and _FIGURES.match(batch, end)):
                        yield Span(start, end, entity, guessed=True)


def _runs(chances: Floats) -> Iterator[tuple[range, float]]:
    changes = np.flatnonzero(np.diff(chances >= EDGE, prepend=False, append=False))
    for first, stop in changes.reshape(-1, 2).tolist():
        yield range(first, stop), float(chances[first:stop].max())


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
    return len(kept) == 1 and token.islower() and not (token.startswith(" ") and _WORD_END.match(following))


def _name(words: dict[int, str], chance: float) -> list[int]:
    """The words that can begin or end the name, if it is one."""
    has_capitals = not all(word.islower() for word in words.values())
    kept = {index: word for index, word in words.items() if _can_be_name(word, has_capitals)}
    whole = [word for word in kept.values() if len(word) > 1]
    if not whole or all(traits(word) & Trait.PRODUCT for word in whole):
        return []
    if len(whole) > 1 and _is_phrase(whole):
        return []
    return list(kept) if chance >= (NAME if len(kept) > 1 else _needed_alone(whole[0])) else []


def _is_phrase(words: list[str]) -> bool:
    """`Max Retries`: dictionary words, of which the last is nobody's name."""
    is_named = traits(words[-1]) & (_LISTED | Trait.RARE_SURNAME)
    return not is_named and all(traits(word) & Trait.ORDINARY for word in words)


def _needed_alone(word: str) -> float:
    known_as = traits(word)
    if word.isupper() and (len(word) <= ACRONYM or not known_as & _LISTED):
        return NEVER
    if word.isupper() or known_as & Trait.MAJOR_PLACE or (known_as & Trait.PROPER and not known_as & Trait.GIVEN_NAME):
        return DOUBTFUL_WORD
    if not known_as & _LISTED:
        return DOUBTFUL_WORD if word.islower() else UNLISTED_WORD
    return NAME


def _can_be_name(word: str, has_capitals: bool) -> bool:
    known_as = traits(word)
    if not word[0].isalpha() or (has_capitals and word.islower()):
        return False
    return len(word) == 1 or bool(known_as & (_LISTED | Trait.RARE_SURNAME)) or not known_as & Trait.COMMON


def _address(words: dict[int, str], chance: float) -> list[int]:
    """A place without a house number is not an address, unless it is a corner."""
    names = [word for word in words.values() if len(word) > 1 and not word.isdigit()]
    if not any(word.isdigit() for word in words.values()):
        is_corner = not {"and", "&"}.isdisjoint(names[2:-2]) or "&" in words.values()
        return list(words) if is_corner and len(names) >= 4 and chance >= DOUBTFUL_ADDRESS else []
    if len(names) == 1:  # Lindenweg 4, but not Page 4
        is_street = len(names[0]) > 4 and names[0].istitle() and not traits(names[0]) & (Trait.ORDINARY | Trait.PRODUCT)
    else:
        is_street = any(len(name) > 2 and not traits(name) & Trait.FUNCTION_WORD for name in names)
    is_doubtful = len(names) == 1 or all(map(str.islower, names))
    return list(words) if is_street and chance >= (DOUBTFUL_ADDRESS if is_doubtful else NUMBERED_ADDRESS) else []
