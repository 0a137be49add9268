"""Names that have no sentence around them: a bare value, or part of an identifier."""

import re
from collections.abc import Iterator

from apps.redaction.names.lexicon import Trait, traits
from apps.redaction.normalize.words import LETTER, WORD
from apps.redaction.spans import Entity, Span

_FULL_NAME = re.compile(rf"{LETTER}{{2,30}}+(?:[ ._'’-]{{1,2}}{LETTER}{{1,30}}+){{1,4}}")
_PAIR = re.compile(
    r"(?<![A-Za-z])(?P<given>[A-Za-z][a-z]{2,15}+)"
    r"(?=(?:[._-]|(?=[A-Z]))(?P<surname>[A-Za-z][a-z]{1,20}+)(?P<number>[._-]?\d\d)?)"
)
_PLACE_PREFIXES = {"san", "santa", "sao", "los", "las", "fort", "sri", "hong", "buenos", "costa", "sierra"}
# Some of these are surnames too, but after an underscore or a dash they name a piece of software.
_TOOL = re.compile(
    r"(?i)[._-](?:reader|writer|parser|loader|finder|runner|planner|checker|router|server|builder|tester|handler|helper"
    r"|worker|manager|crawler|browser|search|agent|client|tool|bot|api|service|store|chat|code|coder)s?$"
)
_NOT_A_NAME = Trait.ORDINARY | Trait.PRODUCT


def is_clearly_a_person(value: str) -> bool:
    """True for `Maria Lopez` and `maria_lopez`; false for `Excel_Expert`, `Mark Complete` and a bare `Claude`."""
    if not _FULL_NAME.fullmatch(value) or len(words := WORD.findall(value)) < 2 or _TOOL.search(value):
        return False
    first, last = traits(words[0]), traits(words[-1])
    if not first & Trait.GIVEN_NAME or first & Trait.PRODUCT or words[0].lower() in _PLACE_PREFIXES:
        return False
    if first & (Trait.COMMON if last & Trait.SURNAME else _NOT_A_NAME):  # Will Smith, but also mark_price
        return " " in value and value.istitle() and bool(last & Trait.SURNAME)
    return bool(last & Trait.SURNAME or not last & _NOT_A_NAME)


def names_in_identifiers(text: str) -> Iterator[Span]:
    """`sofia_kim_7287` and `MariaLopez.pdf`. Code is full of word pairs, so both halves must be listed names."""
    for pair in _PAIR.finditer(text):
        given = traits(pair["given"])
        if not given & Trait.GIVEN_NAME or given & (Trait.COMMON | Trait.PRODUCT):
            continue
        surname = traits(pair["surname"])
        is_account = pair["number"] and pair.end() < pair.start("surname")
        is_distinctive = len(pair["surname"]) > 3 and not surname & (Trait.COMMON | Trait.PRODUCT)
        if surname & Trait.SURNAME and (is_account or is_distinctive) and pair["given"].lower() not in _PLACE_PREFIXES:
            yield from (Span(*pair.span(part), Entity.PERSON, guessed=True) for part in ("given", "surname"))
