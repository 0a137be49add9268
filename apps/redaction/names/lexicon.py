"""What kinds of word a spelling can be. `training/lexicon.py` builds the list and names its sources."""

import gzip
import unicodedata
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from apps.redaction.normalize.words import fold

LEXICON_FILE = Path(__file__).parents[1] / "data" / "lexicon.txt.gz"
MONTHS_AS_NAMES = ("Jan", "April", "May", "June", "August")


class Trait:
    """Bits of a plain integer: `enum.Flag` is too slow to consult for every word."""

    GIVEN_NAME = 1
    SURNAME = 2
    RARE_SURNAME = 4
    ORDINARY = 8  # written in lower case in a dictionary
    COMMON = 16
    FUNCTION_WORD = 32
    PLACE = 64
    MAJOR_PLACE = 128
    PROPER = 256  # another word with a capital: a language, a month, a company
    PRODUCT = 512
    FAMOUS = 1024  # the name of someone in a dictionary
    GOODS = 2048  # something sold under a brand
    NAMESAKE = 4096  # a brand, a title or a city that reads like a person; `phrase` joins those of several words
    IDIOM = 8192  # two words that a dictionary lists together in lower case, such as déjà vu


def spelling(word: str) -> str:
    """The form that words are listed in: lower case, without accents."""
    if word.isascii():
        return word.lower()
    return "".join(c for c in unicodedata.normalize("NFKD", fold(word)) if not unicodedata.combining(c))


def traits(word: str) -> int:
    return load_lexicon().get(spelling(word), 0)


def phrase(words: Iterable[str]) -> str:
    return "_".join(words)


@cache
def load_lexicon() -> dict[str, int]:
    """Each line of the file is a number, then the words with those traits."""
    lexicon: dict[str, int] = {}
    for line in gzip.decompress(LEXICON_FILE.read_bytes()).decode().splitlines():
        bits, *words = line.split(" ")
        lexicon.update(dict.fromkeys(words, int(bits)))
    return lexicon
