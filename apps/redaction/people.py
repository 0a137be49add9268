"""Whether a short value, seen without a sentence around it, names a person."""

import re

from apps.redaction.lexicon import Trait, traits
from apps.redaction.words import LETTER, WORD

_FULL_NAME = re.compile(rf"{LETTER}{{2,30}}(?:[ ._'’-]{{1,2}}{LETTER}{{1,30}}){{1,4}}")
_NOT_A_NAME = Trait.ORDINARY | Trait.PRODUCT


def is_clearly_a_person(value: str) -> bool:
    """True for `Maria Lopez` and `maria_lopez`; false for `Excel_Expert`, `Mark Complete` and a bare `Claude`."""
    if not _FULL_NAME.fullmatch(value) or len(words := WORD.findall(value)) < 2:
        return False
    first, last = traits(words[0]), traits(words[-1])
    if not first & Trait.GIVEN_NAME or first & Trait.PRODUCT:
        return False
    if first & _NOT_A_NAME and last & _NOT_A_NAME:  # Will Smith, but also mark_price
        return " " in value and value.istitle() and bool(last & Trait.SURNAME)
    return bool(last & Trait.SURNAME or not last & _NOT_A_NAME)
