"""What goes into the slots of a template. Names and addresses come back between marks that become the labels."""

import re
import string
from collections.abc import Callable

from apps.redaction.reading import MASK
from apps.redaction.training.vocabulary import Vocabulary

PERSON_MARK, ADDRESS_MARK, END_MARK = "\x01", "\x02", "\x03"
MASKED = 0.05  # the tagger also reads text in which some values are placeholders already

_CHOICE = re.compile(r"<([^<>]*\|[^<>]*)>")
_SLOT = re.compile(r"\{(\w+)\}")

# Slots that are only a choice between other slots.
_COMPOSED = {
    "anyone": "<{person}|{person}|{person}|{first}|{first}|{first}|{last}|{honorific} {last}|{honorific} {person}>",
    "people": "<{person}, {person} and {person}|{first}, {first}, and {first}|{last}, {last} and {last}"
    "|{person}; {person}|{first} and {first}|{person}, {person}, {person}, {person}|{first}, {first}, {first}>",
    "site": "<{surname}|{city}|{invented}|{Word}|{given}> {terrain}<|||| {terrain}>",
    "shop": "<{surname}|{given}|{invented}|{Heading}|{Word}><|'s|s> {business}",
    "thing": "<the {noun}|a {noun}|the {adjective} {noun}|my {noun}|{noun}s|this {noun}|the {noun} {noun}>",
    "place": "<{city}|{city}|{city}|{city}|{country}|{country}|{site}|<Mount|Lake|Fort|Port|St.> {surname}>",
    "org": "<{Word} {company}|{Heading} {company}|{invented} {company}|{brand}|{city} {company}|{acronym}|{proper}"
    "|{surname} {company}|{Word}{Word}|{brand} {company}|{Heading}>",
    "product": "<{brand}|{brand}|{brand}|{brand}|{brand} {Word}|{Word}{Word}|{acronym}|{Word}|{invented}|{invented}|{Word}{word}>",
    "landmark": "<{city}|{Heading}|{invented}|{surname}|{Word}> {landmark_kind}",
    "agent": "<{Word}{agent_kind}|{Word}_{agent_kind}|{agent_kind}|{word}_{word}|{Word}{Word}|{Word} {agent_kind}>",
    "Heading": "<{Word} {Word}|{Word} {Word}|{Word} {Word} {Word}|{Word}|{Word} <and|of|&|for> {Word}|{proper}>",
    "Work": "<The {Heading}|{Heading}|A {Word} <of|in|for> {Heading}|{Heading}: {Heading}|{Word} in {city}>",
    "identifier": "<{word}_{word}|{word}.{word}|{Word}{Word}|{word}{Word}|{word}-{word}-{n}|{Word}Error|{word}_{number}>",
    "version": "<|v>{n}.{n}<|.{n}>",
    "money": "<$|€|£|USD >{number}<|.{n}>",
    "time": "{n}:<00|15|30|47><| AM| PM|:09>",
    "date": "<{month} {n}, {year}|{n} {month} {year}|{year}-0{digit}-1{digit}|{n}/{n}/{year}|{month} {n}<|th>>",
    "url": "<https://|https://www.|www.>{word}.<com|org|io>/<|{word}|wiki/{Word}_{Word}|{word}/{number}|{word}?q={code}>",
    "road": "<{surname} {street_kind}|{Word} {street_kind}|{city} {street_kind}|{direction} {Word} {street_kind}"
    "|{Word} {Word} {street_kind}|{n}th {street_kind}|{invented} {street_kind}|{local_road}|{local_road}"
    "|{way} {invented}|{way} {given} {surname}|{invented}{ending}|{surname}{ending}>",
    "house": "<{number} {road}|{number} {road}|{road} {n}|{road} {number}|{n}<|A|b|,> {road}|{local_street}|{local_street}"
    "|{local_street}|{invented} {n}|{number} {road} {n}|{number} {local_street}>"
    "<||||<,|| |\n> {unit} {number}>",
    "town": "<{city}|{city}, {acronym} {postcode}|{postcode} {city}|{city} {postcode}|{city}, {country}"
    "|{city}<\n|, | >{acronym}<\n|, | >{postcode}|{city}<\n|, >{country} {postcode}|{city}\n{acronym}\n{country} {postcode}>",
}


class Fillers:
    def __init__(self, words: Vocabulary) -> None:
        self._words, self._rng = words, words.rng
        rng, pick = words.rng, words.rng.choice
        self._slots: dict[str, Callable[[], str]] = {
            "person": self._person,
            "first": lambda: self._marked(PERSON_MARK, words.name()[0]),
            "last": lambda: self._marked(PERSON_MARK, words.name()[1]),
            "initial": lambda: self._marked(PERSON_MARK, pick(string.ascii_uppercase)) + ".",
            "street": lambda: self._marked(ADDRESS_MARK, self._street()),
            "address": lambda: self._marked(ADDRESS_MARK, self._address()),
            "given": lambda: words.name()[0],
            "surname": lambda: words.name()[1],
            "invented": words.invented,
            "city": words.city,
            "country": lambda: pick(words.countries),
            "nationality": lambda: pick(words.nationalities),
            "proper": lambda: pick(words.proper_nouns),
            "taxon": lambda: pick(words.taxa),
            "brand": lambda: pick(words.products),
            "word": words.word,
            "Word": lambda: words.word().title(),
            "noun": lambda: pick(words.nouns),
            "adjective": lambda: pick(words.adjectives),
            "verb": lambda: pick(words.verbs),
            "Verb": lambda: pick(words.verbs).title(),
            "did": lambda: pick(words.predicates).rstrip(".!?"),
            "clause": self._clause,
            "Clause": lambda: capitalise(self._clause()),
            "sentence": lambda: capitalise(self._clause()) + ".",
            "foreign": lambda: words.faker().sentence(),
            "foreign_title": lambda: " ".join(words.faker().words(rng.randint(1, 3))).title(),
            "job": lambda: pick([str.lower, str.title, str])(words.english.job().split(",")[0]),
            "email": lambda: pick([MASK, f"{words.word()}{rng.randrange(99)}@{words.word()}.com"]),
            "phone": lambda: pick([MASK, words.faker().phone_number()]),
            "postcode": lambda: words.faker().postcode(),
            "local_road": lambda: words.faker().street_name(),
            "local_street": lambda: words.faker().street_address(),
            "digit": lambda: str(rng.randint(1, 9)),
            "n": lambda: str(rng.randint(1, pick([12, 31, 99]))),
            "number": lambda: str(rng.randint(1, 10 ** rng.randint(2, 5))),
            "year": lambda: str(rng.randint(1900, 2030)),
            "acronym": lambda: "".join(rng.choices(string.ascii_uppercase, k=pick([2, 2, 3, 3, 4]))),
            "code": lambda: "".join(rng.choices(pick([string.hexdigits, string.ascii_uppercase + "0123456789"]), k=6)),
        }

    def fill(self, template: str) -> str:
        choices = 1
        while choices:  # innermost first
            template, choices = _CHOICE.subn(lambda choice: self._rng.choice(choice[1].split("|")), template)
        return _SLOT.sub(lambda slot: self._slot(slot[1]), template)

    def _slot(self, name: str) -> str:
        if name in self._slots:
            return self._slots[name]()
        if name in _COMPOSED:
            return self.fill(_COMPOSED[name])
        return self._rng.choice(self._words.parts[name.removesuffix("_kind")])

    def _marked(self, mark: str, text: str) -> str:
        return MASK if self._rng.random() < MASKED else f"{mark}{text}{END_MARK}"

    def _clause(self) -> str:
        text = self._rng.choice(self._words.examples).rstrip(".!?")
        return text if text.startswith("I ") else text[0].lower() + text[1:]

    def _person(self) -> str:
        (given, surname), (middle, other) = self._words.name(), self._words.name()
        forms = {
            f"{given} {surname}": 70,
            f"{given} {middle[0]}{self._rng.choice(['.', ''])} {surname}": 10,
            f"{given} {middle} {surname}": 5,
            f"{given} {surname}{self._rng.choice('- ')}{other}": 4,
            f"{given} {self._slot('particle')} {surname}": 3,
            f"{given[0]}. {surname}": 3,
            f"{surname}{self._rng.choice([',', ''])} {given}": 3,
            f"{given} {surname}".upper(): 1,
            f"{MASK} {surname}": 1,
        }
        return self._marked(PERSON_MARK, self._rng.choices(list(forms), list(forms.values()))[0])

    def _street(self) -> str:
        rare = "<{box} {number}|{road} <and|&> {road}|{unit} {n}, {number} {road}>"
        return self.fill(rare if self._rng.random() < 0.1 else "{house}")

    def _address(self) -> str:
        line_break = self._rng.choice([", ", ", ", " ", "\n", "\n", "\n ", "\n\n", ",\n", "\n> "])
        if self._rng.random() < 0.3:
            return self._words.faker().address().replace("\n", line_break)
        return (self._street() + self.fill("<|\n{town}|\n{town}|\n{town}\n{country}>")).replace("\n", line_break)


def capitalise(text: str) -> str:
    return text[:1].upper() + text[1:]
