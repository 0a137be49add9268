"""Random words, names and places to build training text from."""

import random
import re
from collections import defaultdict

from faker import Faker

from apps.redaction.names.lexicon import Trait, traits
from apps.redaction.training import sources

# Faker's locales whose addresses are written in Latin, Greek or Cyrillic letters.
ADDRESS_LOCALES = (
    "en_US en_US en_US en_US en_GB en_GB en_CA en_AU en_NZ en_IE en_IN cs_CZ da_DK de_AT de_CH de_DE el_GR es_AR es_ES "
    "es_MX fi_FI fr_CH fr_FR hr_HR hu_HU id_ID it_IT nl_BE nl_NL no_NO pl_PL pt_BR pt_PT ro_RO ru_RU sk_SK sl_SI sv_SE"
)
BIG_CITY = 500_000  # inhabitants
AMERICAN = 0.3  # the share of names drawn from the US census
INVENTED = 0.15
AMBIGUOUS = 0.08  # the share of given names that are also a word, a month or a city
NAME_LIKE = 0.04  # the share of ordinary words that are a name in another language
NAME_TRAITS = Trait.GIVEN_NAME | Trait.SURNAME | Trait.RARE_SURNAME | Trait.FAMOUS


class Vocabulary:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        Faker.seed(rng.random())
        fakers = {locale: Faker(locale, use_weighting=False) for locale in sorted(set(ADDRESS_LOCALES.split()))}
        self.english = fakers["en_US"]
        self._fakers = [fakers[locale] for locale in ADDRESS_LOCALES.split()]
        self.products = sources.own_words("products")
        self._given, self._surnames = sources.names_by_language("first"), sources.names_by_language("last")
        self._languages = sorted(set(self._given) & set(self._surnames))
        self._census = [sources.census_names(name) for name in ("female.first", "male.first", "all.last")]
        cities = sorted(sources.geonames("cities5000"), key=lambda city: -city["population"])
        self._cities = [city["name"] for city in cities]
        self.big_cities = [city["name"] for city in cities if city["population"] > BIG_CITY]
        american = {name for names in (*self._census[:2], self._census[2][:3000]) for name in names}
        self.namesake_cities = [name for name in self._cities[:12_000] if name in american]
        given = sorted({name for names in self._census[:2] for name in names[:1500]})
        self._ambiguous = [name for name in given if traits(name) & (Trait.COMMON | Trait.PROPER | Trait.MAJOR_PLACE)]
        self.cities_as_names = [name for name in given if name in self.namesake_cities]
        self.plain = [name.lower() for name in sorted(american) if traits(name) & Trait.COMMON]
        self.plain = [word for word in self.plain if not traits(word) & Trait.FUNCTION_WORD]
        self.goods = sources.goods()
        self.firms = sources.mimesis("en", "finance")["company"]["name"]
        self.countries = [place["name"] for name in ("countries", "us_states") for place in sources.geonames(name)]
        ordinary = {word for word in sources.dictionary_words() if word.islower() and len(word) > 2}
        self._words = [word for word in sources.cased_vocabulary() if word in ordinary] + sorted(ordinary)
        listed = Trait.GIVEN_NAME | Trait.SURNAME
        self._name_like = [word for word in self._words if traits(word) & listed and word.title() not in american]
        self._read_wordnet()
        self.new_place = Inventor(rng, self._cities)
        self.new_brand = Inventor(rng, self.products * 10 + self._words[:20_000])
        self._new_given = {language: Inventor(rng, names) for language, names in self._given.items()}
        self._new_surname = {language: Inventor(rng, names) for language, names in self._surnames.items()}

    def _read_wordnet(self) -> None:
        synsets = sources.synsets()
        common = [s for s in synsets if s.lemmas[0].islower() and traits(s.lemmas[0]) & Trait.COMMON]
        self.adjectives = [s.lemmas[0] for s in common if s.kind == 0]
        self.nouns = [s.lemmas[0] for s in common if 4 <= s.kind <= 28 and s.kind != sources.PERSON]
        self.artifacts = [s.lemmas[0] for s in synsets if s.kind == sources.ARTIFACT and s.lemmas[0].islower()]
        self.dishes = [s.lemmas[0] for s in synsets if s.kind == sources.FOOD]
        self.verbs = [s.lemmas[0] for s in common if 29 <= s.kind <= 43]
        self.examples = [text for s in synsets for text in s.examples if " " in text and _names_nobody(text)]
        self.definitions = [s.definition for s in synsets if s.definition and _names_nobody(s.definition)]
        self.definitions += [s.definition for s in synsets if s.is_instance and s.kind in sources.PLACES] * 3
        self.predicates = [text.split(" ", 1)[1] for text in self.examples if re.match(r"(?i)s?he \w", text)]
        self.taxa = [x for s in synsets if s.kind in (5, 20) for x in s.lemmas if re.fullmatch(r"[A-Z]\w+ [a-z]+", x)]
        self.nationalities = [x for s in synsets if s.kind == 1 and (x := s.lemmas[0]).istitle() and " " not in x]
        named = [s for s in synsets if s.kind != sources.PERSON and s.kind not in (5, 20)]
        self.proper_nouns = [x for s in named for x in s.lemmas if x[0].isupper() and " " in x and _names_nobody(x)]

    def faker(self) -> Faker:
        return self.rng.choice(self._fakers)

    def skewed(self, ranked: list[str]) -> str:
        """Favours the head of a list that is sorted by frequency."""
        return ranked[int(len(ranked) * self.rng.random() ** 4)]

    def word(self) -> str:
        return self.rng.choice(self._name_like) if self.rng.random() < NAME_LIKE else self.skewed(self._words)

    def city(self) -> str:
        return self.new_place() if self.rng.random() < INVENTED else self.skewed(self._cities)

    def name(self) -> tuple[str, str]:
        rng = self.rng
        if rng.random() < AMBIGUOUS:
            return rng.choice(self._ambiguous), self.skewed(self._census[2])
        if rng.random() < AMERICAN:
            return self.skewed(rng.choice(self._census[:2])), self.skewed(self._census[2])
        language = rng.choice(self._languages)
        given, surname = rng.choice(self._given[language]), rng.choice(self._surnames[language])
        if rng.random() < 2 * INVENTED:
            surname = self._new_surname[language]()
            given = rng.choice([given, self._new_given[language]()])
        return given, surname


class Inventor:
    """Words that no list holds, as most of the world's names are, spelled like the examples."""

    def __init__(self, rng: random.Random, examples: list[str]) -> None:
        self._rng = rng
        self._next_letter: dict[str, list[str]] = defaultdict(list)
        for example in examples:
            padded = f"^^{example.split()[0].lower()}$"
            for index in range(len(padded) - 2):
                self._next_letter[padded[index : index + 2]].append(padded[index + 2])

    def __call__(self) -> str:
        word = "^^"
        while not word.endswith("$"):
            word += self._rng.choice(self._next_letter[word[-2:]])
        return word[2:-1].title() if 3 <= len(word) - 3 <= 14 else self()


def _names_nobody(text: str) -> bool:
    """WordNet does not mark its names, so text that may hold one is left out."""
    first, *rest = re.findall(r"\w+", text) or [""]
    capitalised = [word for word in rest if word[0].isupper() and word != "I"]
    if first[:1].isupper() and not traits(first) & Trait.COMMON:
        capitalised.append(first)
    not_people = Trait.MAJOR_PLACE | Trait.PROPER | Trait.COMMON
    return all(
        traits(word) & not_people and not traits(word) & (Trait.GIVEN_NAME | Trait.FAMOUS) for word in capitalised
    )
