"""Build `data/lexicon.txt.gz`: `python -m apps.redaction.training.lexicon`."""

import gzip
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from faker.providers.lorem import el_GR, ru_RU, uk_UA

from apps.redaction.names.lexicon import LEXICON_FILE, Trait, phrase, spelling
from apps.redaction.normalize.words import WORD
from apps.redaction.training import sources

FREQUENT_SURNAMES = 8_000  # of the census's 88,000; the rest overlap heavily with ordinary words
MAJOR_CITY = 300_000  # inhabitants
LARGE_CITY = 100_000
JARGON_MODULES = 4  # a word in this many modules of the standard library is vocabulary, not one author's invention
LOCALES = ("el", "ru", "uk")  # whose ordinary words are listed too

_GREEK_OR_CYRILLIC = re.compile("[\u0370-\u04ff]+")


def listed() -> Iterator[tuple[int, Iterable[str]]]:
    surnames = sources.census_names("all.last")
    given = sources.census_names("female.first") + sources.census_names("male.first")
    frequent = {word for word in sources.cased_vocabulary() if word.islower() and len(word) > 2}
    languages = Counter(name for names in sources.names_by_language("first").values() for name in names)
    # An English word that is a given name in one other language only, as Find is in Danish, is seldom meant as one.
    seldom = {name for name, count in languages.items() if count == 1 and name.lower() in frequent} - set(given)
    given += [*(languages.keys() - seldom), *sources.own_words("nicknames")]
    yield Trait.GIVEN_NAME, given
    yield Trait.RARE_SURNAME, seldom
    yield Trait.SURNAME, surnames[:FREQUENT_SURNAMES]
    yield Trait.SURNAME, (name for names in sources.names_by_language("last").values() for name in names)
    yield Trait.RARE_SURNAME, surnames[FREQUENT_SURNAMES:]

    jargon = _jargon() - {name.lower() for name in given + surnames[:FREQUENT_SURNAMES]}
    yield Trait.ORDINARY, filter(str.islower, sources.dictionary_words())
    yield Trait.ORDINARY | Trait.COMMON, jargon | frequent
    yield Trait.ORDINARY | Trait.COMMON | Trait.FUNCTION_WORD, sources.own_words("function_words")
    yield Trait.PRODUCT, sources.own_words("products")
    yield Trait.GOODS, sources.goods()
    yield Trait.ORDINARY | Trait.COMMON, filter(_GREEK_OR_CYRILLIC.fullmatch, filter(str.islower, _foreign_words()))
    yield Trait.PROPER, (month for locale in LOCALES for month in sources.mimesis(locale, "datetime")["month"]["name"])

    cities = sources.geonames("cities15000")
    regions = [place["name"] for name in ("countries", "us_states", "continents") for place in sources.geonames(name)]
    yield Trait.PLACE, (city["name"] for city in cities if " " not in city["name"])
    yield Trait.MAJOR_PLACE, (c["name"] for c in cities if c["population"] > MAJOR_CITY and " " not in c["name"])
    yield Trait.MAJOR_PLACE, regions
    local_names = (name for city in cities if city["population"] > LARGE_CITY for name in city["alternatenames"])
    yield Trait.PLACE, filter(_GREEK_OR_CYRILLIC.fullmatch, local_names)
    for synset in sources.synsets():
        single = [lemma for lemma in synset.lemmas if lemma.istitle() and lemma.isalpha()]
        if not synset.is_instance:
            yield Trait.PROPER, (lemma for lemma in single if not synset.definition.startswith(("genus", "type genus")))
        elif synset.kind == sources.PERSON:
            yield Trait.FAMOUS, single
        else:
            yield Trait.PLACE if synset.kind in sources.PLACES else Trait.PROPER, single


def namesakes() -> Iterator[str]:
    yield from (name for line in sources.own_lines("namesakes") for name in line.split(", "))
    places = [city["name"] for city in sources.geonames("cities15000") if city["population"] > LARGE_CITY]
    places += [place["name"] for name in ("countries", "us_states") for place in sources.geonames(name)]
    yield from (name for name in places if " " in name)


def _foreign_words() -> Iterator[str]:
    yield from sources.cased_vocabulary(sources.MULTILINGUAL_VOCABULARY)
    for locale in LOCALES:
        text = sources.mimesis(locale, "text")
        yield from WORD.findall(" ".join(text["words"] + text["text"] + text["quotes"]))
    for provider in (el_GR, ru_RU, uk_UA):
        yield from provider.Provider.word_list


def _jargon() -> set[str]:
    modules = Counter(
        word for lines in sources.standard_library() for word in set(re.findall(r"\b[a-z]{3,}\b", "\n".join(lines)))
    )
    return {word for word, count in modules.items() if count >= JARGON_MODULES}


def main() -> None:
    lexicon: dict[str, int] = defaultdict(int)
    for trait, entries in listed():
        for entry in entries:
            for word in WORD.findall(entry):
                if len(word) > 1 or trait & Trait.FUNCTION_WORD:
                    lexicon[spelling(word)] |= trait
    for name in namesakes():
        lexicon[spelling(phrase(WORD.findall(name)))] |= Trait.NAMESAKE
    for words in (lemma.split() for synset in sources.synsets() for lemma in synset.lemmas if lemma.islower()):
        if len(words) == 2 and not all(lexicon.get(word, 0) & Trait.ORDINARY for word in words):
            lexicon[phrase(words)] |= Trait.IDIOM
    groups = defaultdict(list)
    for word, bits in sorted(lexicon.items()):
        groups[bits].append(word)
    text = "".join(f"{bits} {' '.join(words)}\n" for bits, words in sorted(groups.items()))
    LEXICON_FILE.write_bytes(gzip.compress(text.encode(), mtime=0))
    print(f"{len(lexicon):,} words, {LEXICON_FILE.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
