"""Generate labelled text: our templates, WordNet's example sentences with names put in, and code as a contrast."""

import random
import re
from collections.abc import Iterator

from apps.redaction.names.tagger import ADDRESS, OTHER, PERSON, TOKEN
from apps.redaction.training import sources
from apps.redaction.training.fillers import ADDRESS_MARK, END_MARK, PERSON_MARK, Fillers, capitalise
from apps.redaction.training.vocabulary import Vocabulary

LOWER_CASE = 0.06
LOWER_CASE_CHAT = 0.3  # people type names without capitals in a chat
THING_FOR_PERSON = 0.15  # companies, products and agents also say, ask and decide
TEMPLATES = {"people": 26, "addresses": 9, "others": 31, "chat": 22, "travel": 8, "shopping": 8, "tools": 7}
SHARES = TEMPLATES | {"someone": 6, "something": 11, "prose": 7, "code": 6}
_LABELS = {PERSON_MARK: PERSON, ADDRESS_MARK: ADDRESS, END_MARK: OTHER}

_SOMEONE = re.compile(
    r"(?i)\b(?:s?he|him|(?P<owner>his)|(?:the|my|this) (?:man|woman|boy|girl|child|teacher|friend))\b"
)
_SOMETHING = re.compile(r"(?i)\b(?:the|this|a) [a-z]{3,}\b(?= (?:is|was|has|of|in|to|for|\w+ed)\b|$)|\bit\b(?!')")


class Corpus:
    def __init__(self, seed: int) -> None:
        self._rng = random.Random(seed)
        self._words = Vocabulary(self._rng)
        self._fill = Fillers(self._words).fill
        self._templates = {name: sources.own_lines(name) for name in TEMPLATES}
        self._code = [line for lines in sources.standard_library() for line in lines if line.strip()]
        self._with_someone = [text for text in self._words.examples if _SOMEONE.search(text)]
        self._with_something = [text for text in self._words.examples if _SOMETHING.search(text)]

    def documents(self) -> Iterator[tuple[list[str], list[int]]]:
        """Tokens and their labels, without end."""
        rng = self._rng
        while True:
            pieces = [self._piece() for _ in range(rng.choice([1, 1, 1, 2, 3, 5]))]
            text = rng.choice([" ", "\n", "\n\n"] if all(p.endswith(".") for p in pieces) else ["\n", "\n\n"]).join(
                pieces
            )
            yield _labelled(text.lower() if rng.random() < LOWER_CASE else text)

    def _piece(self) -> str:
        rng = self._rng
        match rng.choices(list(SHARES), list(SHARES.values()))[0]:
            case "someone":
                return self._replace(_SOMEONE, rng.choice(self._with_someone), "{anyone}")
            case "something":  # here only the words themselves tell a person from a thing
                slots = "<{person}|{person}|{first}|{city}|{site}|{org}|{product}|{Heading}|{Work}|{agent}|{landmark}>"
                return self._replace(_SOMETHING, rng.choice(self._with_something), slots)
            case "prose":
                text = rng.choice(rng.choice([self._words.examples, self._words.definitions]))
                return rng.choice([capitalise(text) + ".", capitalise(text) + ".", text, text.title()])
            case "code":
                start = rng.randrange(len(self._code))
                return "\n".join(self._code[start : start + rng.randint(1, 4)])
            case name:
                template = rng.choice(self._templates[name])
                if name == "people" and rng.random() < THING_FOR_PERSON:
                    template = template.replace("{anyone}", "<{org}|{product}|{agent}|{country}|the {noun}>")
                text = self._fill(template).replace("¦", "|")
                return text.lower() if name == "chat" and rng.random() < LOWER_CASE_CHAT else text

    def _replace(self, pattern: re.Pattern[str], text: str, slot: str) -> str:
        return capitalise(pattern.sub(lambda m: self._fill(slot) + ("'s" if m.lastgroup else ""), text, 1)) + "."


def _labelled(marked: str) -> tuple[list[str], list[int]]:
    label, characters, labels = OTHER, [], []
    for character in marked:
        if character in _LABELS:
            label = _LABELS[character]
        else:
            characters.append(character)
            labels.append(label)
    tokens = list(TOKEN.finditer("".join(characters)))
    return [token[0] for token in tokens], [labels[token.end() - 1] for token in tokens]
