"""Build `data/lexicon.txt.gz`: `python -m apps.redaction.training.lexicon`."""

import gzip
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from apps.redaction.lexicon import LEXICON_FILE, Trait, spelling
from apps.redaction.training import sources
from apps.redaction.words import WORD

FREQUENT_SURNAMES = 8_000  # of the census's 88,000; the rest overlap heavily with ordinary words
MAJOR_CITY = 300_000  # inhabitants
JARGON_MODULES = 4  # a word in this many modules of the standard library is vocabulary, not one author's invention


def listed() -> Iterator[tuple[int, Iterable[str]]]:
    surnames = sources.census_names("all.last")
    given = sources.census_names("female.first") + sources.census_names("male.first")
    given += [name for names in sources.names_by_language("first").values() for name in names]
    yield Trait.GIVEN_NAME, given
    yield Trait.SURNAME, surnames[:FREQUENT_SURNAMES]
    yield Trait.SURNAME, (name for names in sources.names_by_language("last").values() for name in names)
    yield Trait.RARE_SURNAME, surnames[FREQUENT_SURNAMES:]

    jargon = _jargon() - {name.lower() for name in given + surnames[:FREQUENT_SURNAMES]}
    yield Trait.ORDINARY, filter(str.islower, sources.dictionary_words())
    yield Trait.ORDINARY | Trait.COMMON, jargon | {w for w in sources.cased_vocabulary() if w.islower() and len(w) > 2}
    yield Trait.ORDINARY | Trait.COMMON | Trait.FUNCTION_WORD, sources.own_words("function_words")
    yield Trait.PRODUCT, sources.own_words("products")

    cities = sources.geonames("cities15000")
    regions = [place["name"] for name in ("countries", "us_states", "continents") for place in sources.geonames(name)]
    yield Trait.PLACE, (city["name"] for city in cities if " " not in city["name"])
    yield Trait.MAJOR_PLACE, (c["name"] for c in cities if c["population"] > MAJOR_CITY and " " not in c["name"])
    yield Trait.MAJOR_PLACE, regions
    for synset in sources.synsets():
        single = [lemma for lemma in synset.lemmas if lemma.istitle() and lemma.isalpha()]
        if not synset.is_instance:
            yield Trait.PROPER, (lemma for lemma in single if not synset.definition.startswith(("genus", "type genus")))
        elif synset.kind == sources.PERSON:
            yield Trait.FAMOUS, single
        else:
            yield Trait.PLACE if synset.kind in sources.PLACES else Trait.PROPER, single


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
    groups = defaultdict(list)
    for word, bits in sorted(lexicon.items()):
        groups[bits].append(word)
    text = "".join(f"{bits} {' '.join(words)}\n" for bits, words in sorted(groups.items()))
    LEXICON_FILE.write_bytes(gzip.compress(text.encode(), mtime=0))
    print(f"{len(lexicon):,} words, {LEXICON_FILE.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
