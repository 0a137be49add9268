"""What goes into the slots of a template. Names and addresses come back between marks that become the labels."""

import re
import string
from collections.abc import Callable

from apps.redaction.names.lexicon import MONTHS_AS_NAMES
from apps.redaction.normalize.unescape import MASK
from apps.redaction.training import sources
from apps.redaction.training.vocabulary import Vocabulary

PERSON_MARK, ADDRESS_MARK, END_MARK = "\x01", "\x02", "\x03"
MASKED = 0.05  # the tagger also reads text in which some values are placeholders already
_CHOICE = re.compile(r"<([^<>]*\|[^<>]*)>")
_SLOT = re.compile(r"\{(\w+)\}")


class Fillers:
    def __init__(self, words: Vocabulary) -> None:
        self._words, self._rng = words, words.rng
        rng, pick = words.rng, words.rng.choice
        self._composed = dict(line.split(" ", 1) for line in sources.own_lines("slots"))
        self._slots: dict[str, Callable[[], str]] = {
            "person": self._person,
            "first": lambda: self._marked(PERSON_MARK, words.name()[0]),
            "last": lambda: self._marked(PERSON_MARK, words.name()[1]),
            "twin": lambda: self._marked(PERSON_MARK, pick(pick([MONTHS_AS_NAMES, words.cities_as_names]))),
            "initial": lambda: self._marked(PERSON_MARK, pick(string.ascii_uppercase)) + ".",
            "street": lambda: self._marked(ADDRESS_MARK, self._street()),
            "address": lambda: self._marked(ADDRESS_MARK, self._address()),
            "given": lambda: words.name()[0],
            "surname": lambda: words.name()[1],
            "invented": lambda: pick([words.new_place, words.new_brand])(),
            "lower_tool": lambda: self._slot("tool").lower(),
            "city": words.city,
            "big_city": lambda: pick(words.big_cities),
            "namesake_city": lambda: pick(words.namesake_cities),
            "country": lambda: pick(words.countries),
            "nationality": lambda: pick(words.nationalities),
            "proper": lambda: pick(words.proper_nouns),
            "taxon": lambda: pick(words.taxa),
            "brand": lambda: pick(words.products),
            "firm": lambda: pick(words.firms),
            "goods": lambda: pick(words.goods),
            "Goods": lambda: pick(words.goods).title(),
            "artifact": lambda: pick(words.artifacts),
            "dish": lambda: pick([dish := pick(words.dishes), dish.title()]),
            "plain": lambda: pick(words.plain),
            "Plain": lambda: pick(words.plain).title(),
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
            "job": lambda: pick([job := words.english.job().split(",")[0], job.lower(), job.title()]),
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
            "id": lambda: self._id(rng.randint(3, 10)),
            "serials": self._serials,
        }

    def fill(self, template: str) -> str:
        choices = 1
        while choices:  # innermost first
            template, choices = _CHOICE.subn(lambda choice: self._rng.choice(choice[1].split("|")), template)
        return _SLOT.sub(lambda slot: self._slot(slot[1]), template)

    def _slot(self, name: str) -> str:
        return self.fill(self._composed[name]) if name in self._composed else self._slots[name]()

    def _marked(self, mark: str, text: str) -> str:
        return MASK if self._rng.random() < MASKED else f"{mark}{text}{END_MARK}"

    def _clause(self) -> str:
        text = self._rng.choice(self._words.examples).rstrip(".!?")
        return text if text.startswith("I ") else text[0].lower() + text[1:]

    def _id(self, length: int) -> str:
        letters = self._rng.choice(["abcdef", string.ascii_lowercase, string.ascii_uppercase])
        return "".join(self._rng.choices(letters + string.digits * 2, k=length))

    def _serials(self) -> str:
        """Ids that differ only in the middle."""
        head, tail = self._id(self._rng.randint(1, 4)), self._id(self._rng.randint(0, 2))
        return self._rng.choice([" ", ", ", "\n"]).join(head + self._id(2) + tail for _ in range(6))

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
