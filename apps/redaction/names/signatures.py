"""The name that signs a message. Its place says more than its spelling, which is often a word in lower case."""

import re
from collections.abc import Iterator

from apps.redaction.detect.batches import SEPARATOR
from apps.redaction.names.lexicon import MONTHS_AS_NAMES, Trait, traits
from apps.redaction.spans import Entity, Span

TAIL = 200  # characters read at the end of each text
SENTENCE = 4  # words; after fewer, a dash gives a value, as in `log level - max`

_LAST_WORD = re.compile(r"[\s.!]{0,5}+([^\W\d_]{2,15}+)[\s~–—-]")  # of reversed text
_CLOSING = re.compile(r"(?i)\b(?:thanks|thank you|thx|cheers|regards|best|sincerely)[,.!]*\Z")
_DASH = re.compile(r"(?:(?<=[.!?,\n]) ?[~–—-]{1,2} ?| [~–—-]{1,2} )\Z")
_LIST_OR_CODE = re.compile(r"^\s*(?:[*•$#-]|\d+\.)|[:=]\Z")


def find(batch: str) -> Iterator[Span]:
    end = -len(SEPARATOR)
    for text in batch.split(SEPARATOR):
        end += len(SEPARATOR) + len(text)
        word = _LAST_WORD.match(text[:-25:-1])
        if word and _is_signature(word[1][::-1], text[-TAIL : -word.end(1)]):
            yield Span(end - word.end(1), end - word.start(1), Entity.PERSON, guessed=True)


def _is_signature(word: str, before: str) -> bool:
    known_as = traits(word)
    if not known_as & Trait.GIVEN_NAME or known_as & Trait.PRODUCT:
        return False
    if not (dash := _DASH.search(before)):
        return not known_as & Trait.COMMON and bool(_CLOSING.search(before.rstrip()))
    line = before[: dash.start()].rstrip().rpartition("\n")[2]
    if _CLOSING.search(line):
        return True
    is_sentence = len(line.split()) >= SENTENCE or line.endswith(("?", "!", "。")) or not line.isascii()
    is_thing = known_as & Trait.MAJOR_PLACE or word.title() in MONTHS_AS_NAMES
    is_afterthought = known_as & Trait.FUNCTION_WORD and not before[: dash.start()].endswith("\n")
    return is_sentence and not is_thing and not is_afterthought and not _LIST_OR_CODE.search(line)
