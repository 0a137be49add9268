"""Chinese, Japanese and Korean words and names. `training/east_asian.py` builds the file."""

import gzip
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

LEXICON_FILE = Path(__file__).parents[1] / "data" / "east_asian.json.gz"
LONGEST_WORD = 4  # characters

HAN = "\u3400-\u9fff"


@dataclass(frozen=True)
class EastAsianLexicon:
    """The numbers are costs: the negative logarithm of a probability."""

    simplified: dict[str, str]  # for each traditional character
    words: dict[str, int]
    surnames: dict[str, float]
    given: dict[str, float]  # the characters of given names
    japanese_surnames: set[str]
    korean_surnames: set[str]
    korean_given: set[str]  # syllables
    korean_words: set[str]


@cache
def load_east_asian_lexicon() -> EastAsianLexicon:
    lists = json.loads(gzip.decompress(LEXICON_FILE.read_bytes()))
    sets = {name: set(entries) for name, entries in lists.items() if isinstance(entries, list)}
    return EastAsianLexicon(**(lists | sets))
