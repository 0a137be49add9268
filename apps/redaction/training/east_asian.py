"""Build `data/east_asian.json.gz`: `python -m apps.redaction.training.east_asian`."""

import gzip
import json
import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from importlib.resources import files

from faker.providers.person import ja_JP, ko_KR, zh_CN, zh_TW

from apps.redaction.names.east_asian_lexicon import HAN, LEXICON_FILE, LONGEST_WORD, EastAsianLexicon
from apps.redaction.training import sources
from apps.redaction.training.lexicon import LARGE_CITY

MIN_COUNT = 12  # in jieba's corpus; this sets the size of the file
PLACE_COUNT = 100  # the least that a city is given
MODERN = 15  # the weight of a given name from Faker or Mimesis, since many of jieba's come from historical novels
# By length, the cost up to which a "name" in jieba's dictionary is one. It files 明白 and 维生素 as names too.
TYPICAL_NAME = {2: 11, 3: 19}
FREQUENT = 500  # from this count a two-character "name" is taken for a word, as 高峰 is


def costs(counts: Mapping[str, float]) -> dict[str, float]:
    total = sum(counts.values())
    return {key: round(math.log(total / count), 1) for key, count in sorted(counts.items())}


def given_names(locale: str) -> list[str]:
    return [name for names in sources.mimesis(locale, "person")["names"].values() for name in names]


def build() -> EastAsianLexicon:
    pairs = (files("opencc") / "dictionary" / "TSCharacters.txt").read_text("utf-8").splitlines()
    simplified = {old: new for old, new, *_ in map(str.split, pairs) if old != new}
    table = str.maketrans(simplified)
    entries = [line.split() for line in (files("jieba") / "dict.txt").read_text("utf-8").splitlines()]
    names = {word: int(count) for word, count, tag in entries if tag in ("nr", "nrfg")}

    surnames = dict.fromkeys(sources.mimesis("zh", "person")["surnames"], 0.005) | dict(zh_CN.Provider.last_names)
    surnames |= {name: 0.02 for name in surnames if len(name) > 1}
    modern = "".join([*given_names("zh"), *zh_CN.Provider.first_names, *zh_TW.Provider.first_names]).translate(table)
    letters = Counter(modern * MODERN + "".join(name[1:] for name in names if len(name) == 3 and name[0] in surnames))
    surname_costs, given_costs = costs(surnames), costs(letters)

    def is_name(word: str) -> bool:
        if word not in names or len(word) not in TYPICAL_NAME or (len(word) == 2 and names[word] >= FREQUENT):
            return False
        cost = surname_costs.get(word[0], math.inf) + sum(given_costs.get(c, math.inf) for c in word[1:])
        return cost <= TYPICAL_NAME[len(word)]

    words = {word: int(count) for word, count, _ in entries if int(count) >= MIN_COUNT and len(word) <= LONGEST_WORD}
    cities = (
        name
        for city in sources.geonames("cities15000")
        if city["population"] > LARGE_CITY
        for name in city["alternatenames"]
    )
    places = {name.removesuffix("市") for name in cities if re.fullmatch(f"[{HAN}]{{2,{LONGEST_WORD}}}", name)}
    words |= {name: max(words.get(name, 0), PLACE_COUNT) for name in places}
    return EastAsianLexicon(
        simplified=simplified,
        words={word: round(cost) for word, cost in costs(words).items() if word in places or not is_name(word)},
        surnames=surname_costs,
        given=given_costs,
        japanese_surnames={*sources.mimesis("ja", "person")["surnames"], *ja_JP.Provider.last_names},
        korean_surnames=set(ko_KR.Provider.last_names),
        korean_given=set("".join([*given_names("ko"), *ko_KR.Provider.first_names])),
        korean_words={word for word in sources.mimesis("ko", "text")["words"] if len(word) in (2, 3)},
    )


def main() -> None:
    text = json.dumps(asdict(build()), ensure_ascii=False, separators=(",", ":"), default=sorted)
    LEXICON_FILE.write_bytes(gzip.compress(text.encode(), mtime=0))
    print(f"{LEXICON_FILE.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
