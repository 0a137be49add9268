"""Text to search terms, in any language. Terms are hashed, so a query's words never reach the database."""

import re
import unicodedata
import zlib
from enum import StrEnum

from apps.redaction.placeholders import PLACEHOLDER

# The most dimensions that pgvector's sparsevec can have.
TERM_SPACE = 1_000_000_000

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul do not mark word ends reliably, so they are cut into pairs.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # their vowel signs are not word characters to Python
TOKEN = re.compile(rf"[{_UNSPACED}]+|(?:[^\W{_UNSPACED}]|[{_INDIC}])+")
_ASCII_TOKEN = re.compile(r"\w+", re.ASCII)  # the same where it applies, and three times as fast
IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
IDENTIFIER_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
ACCENT = re.compile("[\u0300-\u036f]")
ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|es|e|(?<!s)s)$")

ESCAPED_BREAK = re.compile(r"\\[nrt](?=\w)")

# Longer tokens are encoded data, which nobody searches for.
MAX_TOKEN_LENGTH = 80

# The stretches of an identifier grow with the square of its parts.
MAX_STRETCH = 4

# Diagnoses are short, so their words are cut hard: "hallucinated" must meet "hallucination", in any language.
STEM_LENGTH = 5


class Kind(StrEnum):
    """The same word is a different term in each, with its own rarity."""

    WORD = "w"
    ERROR_WORD = "e"
    ERROR_LINE = "l"
    CAUSE_WORD = "c"
    CONCEPT = "k"
    BEHAVIOUR = "b"


def term(kind: Kind, text: str) -> int:
    return zlib.crc32(f"{kind}{text}".encode()) % TERM_SPACE


def tokens(text: str) -> list[str]:
    """The distinct tokens, as written. A placeholder is random, so it is none."""
    text = PLACEHOLDER.sub(" ", text) if "<" in text else text
    if "\\" in text:  # the word after an escaped line break counts with its `n` and without
        text = f"{text} {ESCAPED_BREAK.sub(' ', text)}"
    found = _ASCII_TOKEN.findall(text) if text.isascii() else TOKEN.findall(unicodedata.normalize("NFKC", text))
    return list(dict.fromkeys(found))


def whole_forms(token: str) -> list[str]:
    """One form, or in a script without spaces, each pair of characters."""
    if IS_UNSPACED.match(token):
        return [token[i : i + 2] for i in range(max(1, len(token) - 1))]
    return [_plain(token)] if len(token) <= MAX_TOKEN_LENGTH else []


def part_forms(token: str) -> list[str]:
    """The parts of an identifier such as `getUserId`."""
    if token.isalpha() and token[1:].islower():  # as most are
        return []
    if not token.isascii() or len(token) > MAX_TOKEN_LENGTH:
        return []
    pieces = token.split("_")
    parts = [part for piece in pieces for part in ([piece] if is_volatile(piece) else IDENTIFIER_PART.findall(piece))]
    return [_plain(part) for part in parts if len(part) > 1 and part != token]


def stretch_forms(token: str) -> list[str]:
    """Adjacent parts, such as `route_cache` in `vendor_route_cache`. A query's words are not cut so."""
    if not token.isascii() or len(token) > MAX_TOKEN_LENGTH or (token[1:].isalpha() and token[1:].islower()):
        return []
    parts = [] if is_volatile(token) and "_" not in token else list(IDENTIFIER_PART.finditer(token))
    stretches = (
        token[first.start() : last.end()] for n, first in enumerate(parts) for last in parts[n + 1 : n + MAX_STRETCH]
    )
    return [_plain(stretch) for stretch in stretches if stretch != token and not is_volatile(stretch)]


def forms(token: str) -> list[str]:
    """All that a token in a query is looked up by."""
    return whole_forms(token) + part_forms(token)


def stems(text: str) -> list[str]:
    pieces = (
        piece for token in tokens(text.replace("_", " ")) if not is_volatile(token) for piece in whole_forms(token)
    )
    return list(dict.fromkeys(piece[:STEM_LENGTH] if piece.isalpha() else piece for piece in pieces))


def is_volatile(token: str) -> bool:
    """An id or a count, which will differ next time. Three digits are more often a status code."""
    return not token.isalpha() and (len(token) != 3 if token.isdigit() else sum(map(str.isdigit, token)) > 3)


def _plain(word: str) -> str:
    word = word.casefold()
    if not word.isascii():
        word = ACCENT.sub("", unicodedata.normalize("NFD", word))
    return ENDING.sub("", word)
