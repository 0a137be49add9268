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

# Longer tokens are encoded data, which nobody searches for.
MAX_TOKEN_LENGTH = 80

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


def forms(token: str) -> list[str]:
    """All that a token is found by."""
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
