"""Small facts about words that several rules share."""

import re

from apps.redaction.normalize.scripts import UNSPACED_LETTER

# Letters, with the combining accents and Indic vowel signs that `\w` leaves out.
LETTER = r"(?:[^\W\d_]|[\u0300-\u036f\u0900-\u0dff])"
WORD = re.compile(rf"{LETTER}++(?:['’]{LETTER}{{2,}}+)?")

_KEY_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_RUN = re.compile(r"[A-Za-z0-9]*")
_CASE_OR_DIGIT_CHANGE = re.compile(r"[a-z][A-Z0-9]|[0-9][A-Za-z]|[A-Z][0-9]")
_RUN_LENGTH = 12  # characters read on either side
_MAX_CHANGES = 3  # `getMiaLi2` has three; a hash that happens to spell a name has more


def fold(text: str) -> str:
    """Lower case of the same length, so that offsets hold."""
    return text.replace("İ", "i").lower().replace("ς", "σ")


def key_words(key: str) -> list[str]:
    """`X-Api-Key`, `xApiKey` and `X_API_KEY_2` are all x, api, key."""
    return [word.lower() for word in _KEY_WORD.findall(key)]


def is_word_edge(text: str, index: int) -> bool:
    """Whether a word starts or ends here, counting the words of `mia_li_3668`, `miaLi` and `mia3668`."""
    if index == 0 or index == len(text):
        return True
    before, after = text[index - 1], text[index]
    if before.isdigit() and after.isdigit():
        return False
    if before.isalpha() and after.isalpha():
        return (before.islower() and after.isupper()) or bool(UNSPACED_LETTER.search(before + after))
    return True


def is_inside_random_id(text: str, start: int, end: int) -> bool:
    left = _RUN.findall(text[max(0, start - _RUN_LENGTH) : start][::-1])[0][::-1]
    right = _RUN.findall(text, end, end + _RUN_LENGTH)[0]
    return len(_CASE_OR_DIGIT_CHANGE.findall(f"{left}a{right}")) > _MAX_CHANGES
