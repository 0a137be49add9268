"""How far a value that was found once is hidden elsewhere. A password `test` must not take every test with it."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from apps.redaction.names.lexicon import Trait, traits
from apps.redaction.normalize.words import fold
from apps.redaction.spans import Entity

MAX_LENGTH = 512  # a longer value is a key block or a cookie jar, which is recognised wherever it recurs
DISTINCTIVE = 10  # from this length a value that is not a word does not turn up by chance
MIN_LENGTH = 5  # below it, a PIN or a house number is also a count, a port or a year
MIN_NAME = 4  # shorter names, such as Li and Al, are also tags and variables


class Reach(IntEnum):
    JOINED = 1  # next to another name: Ann English, but not English
    CAPITALISED = 2  # also where it is written as a name: Brown and mia_brown, but not brown
    WORD = 3  # as a whole word in any case, inside identifiers too
    ANYWHERE = 4


class Value(NamedTuple):
    text: str  # folded
    entity: Entity
    reach: Reach


def term(form: str) -> Value:
    """A text that a person named, in its canonical form."""
    return Value(form, Entity.HIDDEN, Reach.ANYWHERE)


def is_term(entity: Entity, reach: Reach) -> bool:
    return entity is Entity.HIDDEN and reach is Reach.ANYWHERE


def to_spread(text: str, entity: Entity, guessed: bool) -> Iterator[Value]:
    """What to look for in the rest of the incident, now that `text` was found."""
    folded = fold(text)
    if entity is Entity.PERSON:
        if reach := _reach_of_name(text, guessed):
            yield Value(folded, entity, reach)
    elif MIN_LENGTH <= len(text) <= MAX_LENGTH and not traits(text) & (Trait.ORDINARY | Trait.PRODUCT):
        distinctive = entity is Entity.SECRET and len(text) >= DISTINCTIVE
        if not guessed or len(text) >= DISTINCTIVE:
            yield Value(folded, entity, Reach.ANYWHERE if distinctive else Reach.WORD)
        if entity in (Entity.PHONE, Entity.CARD, Entity.IBAN, Entity.NATIONAL_ID):
            bare = "".join(filter(str.isalnum, folded))
            if len(bare) >= MIN_LENGTH:
                yield Value(bare, entity, Reach.WORD)


def _reach_of_name(word: str, guessed: bool) -> Reach | None:
    known_as = traits(word)
    is_listed_name = known_as & (Trait.GIVEN_NAME | Trait.SURNAME)
    is_also_a_word = known_as & ((Trait.ORDINARY if guessed else Trait.COMMON) | Trait.PRODUCT)
    if not 1 < len(word) <= MAX_LENGTH or (guessed and is_also_a_word and not is_listed_name):
        return None
    if guessed and known_as & (Trait.PROPER | Trait.MAJOR_PLACE | Trait.PRODUCT) and not known_as & Trait.GIVEN_NAME:
        return Reach.JOINED
    if is_also_a_word or (guessed and (not is_listed_name or len(word) < MIN_NAME)):
        return Reach.CAPITALISED
    return Reach.WORD if len(word) > 2 or not word.isascii() else Reach.CAPITALISED
