"""Which of the tagger's guesses at a street address to believe, and how far each extends."""

import re
from collections.abc import Iterator

from apps.redaction.names.lexicon import Trait, traits
from apps.redaction.spans import Entity, Span

NUMBERED = 0.9
DOUBTFUL = 0.99  # a corner, a street of one word, or all in lower case
NEARBY = 30  # characters

_HOUSE_NUMBER = re.compile(r"\d+[^\W\d]{0,3}")
_REST_OF_WORD = re.compile(r"[A-Za-z0-9]{0,40}")
_GREEK_OR_CYRILLIC = re.compile(r"[Ά-ώЀ-ӿ]")
_SENTENCE = re.compile(r"(?s)(.+?)(?:(?<=[^\W\d]{5})[.!?:] |\Z)")  # a shorter word is an abbreviation
# The tagger has read little prose in these scripts, and takes any of it with a number for an address.
_LOCAL_MARK = re.compile(
    r"(?i)[a-z]{2}|\d{3} ?\d\d|\b(?:адрес|в?улиц|проспект|переул|шоссе|бульвар|οδ[όο]|λεωφ|πλατεί|διεύθυνσ"
    r"|(?:в?ул|пр|пер|бул|наб|ш|д|кв)\.)"
)


def believed(words: dict[int, str], chance: float) -> list[int]:
    """A place without a house number is not an address, unless it is a corner."""
    names = [word for word in words.values() if len(word) > 1 and not word.isdigit()]
    if not any(word.isdigit() for word in words.values()):
        is_corner = not {"and", "&"}.isdisjoint(names[2:-2]) or "&" in words.values()
        return list(words) if is_corner and len(names) >= 4 and chance >= DOUBTFUL else []
    if names == ["Box"]:
        is_street = list(words.values())[:2] == ["P", "O"]
    elif len(names) == 1:  # Lindenweg 4, but not Page 4
        is_street = len(names[0]) > 4 and names[0].istitle() and not traits(names[0]) & (Trait.ORDINARY | Trait.PRODUCT)
    else:
        is_street = any(len(name) > 2 and not traits(name) & Trait.FUNCTION_WORD for name in names)
    is_doubtful = len(names) == 1 or all(map(str.islower, names))
    return list(words) if is_street and chance >= (DOUBTFUL if is_doubtful else NUMBERED) else []


def whole(text: str, start: int, end: int) -> Iterator[Span]:
    """The address out to the edges of its words, unless they are ids: a street has a word without digits."""
    before = text[max(0, start - NEARBY) : start].rpartition("\0")[2]
    start -= len(_REST_OF_WORD.findall(before[::-1])[0])
    end += len(_REST_OF_WORD.findall(text, end, end + NEARBY)[0])
    if not _GREEK_OR_CYRILLIC.search(text, start, end):
        yield from _if_street(text, start, end)
        return
    for part in _SENTENCE.finditer(text, start, end):
        around = text[max(start - len(before), part.start() - NEARBY) : part.end()]
        if _LOCAL_MARK.search(around) and any(map(str.isdigit, part[1])):
            yield from _if_street(text, *part.span(1))


def _if_street(text: str, start: int, end: int) -> Iterator[Span]:
    address = text[start:end]
    words = re.findall(r"\w+", address)
    is_numbered = any(map(_HOUSE_NUMBER.fullmatch, words)) or not any(map(str.isdigit, address))
    if is_numbered and any(len(word) > 1 and word.isalpha() for word in words):
        yield Span(start, end, Entity.ADDRESS, guessed=True)
