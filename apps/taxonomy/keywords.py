"""The words that set one group of causes apart from another."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from apps.redaction.placeholders import PLACEHOLDER
from apps.retrieval.features import concepts, words
from apps.taxonomy import features
from apps.taxonomy.causes import Cause
from apps.taxonomy.mistakes import Mistake

SHOWN = 4
MIN_SHARE = 0.3

CLAUSE = re.compile(r"[^.,;:()\[\]{}\"=\n]+")
WORD = re.compile(r"[^\W\d][\w-]*(?:['’]\w+)?|\S+")
# With no tagger at hand, a word is taken for a thing if it comes soon after an article and ends as no verb does.
NO_THING = re.compile(r"\w{2,}(?:ed|ing|ly)|\w+['’]\w+")
ARTICLES = {"the", "a", "an", "its", "their", "any", "some", "this", "that", "of"}

# Nearly every diagnosis has these, and they say nothing of what went wrong.
ACTORS = {"agent", "assistant", "expert", "model", "user"}
FILLER = {
    *ACTORS - {"user"},
    "information",
    "tool",
    "step",
    "result",
    "task",
    "instead",
    "wrong",
    "incorrect",
    "correct",
    "did",
    "does",
}


class Keyword(NamedTuple):
    words: str
    share: float  # of the group's causes
    other_share: float
    source: int  # a diagnosis that holds it


def setting_apart(members: Sequence[Cause], others: Sequence[Cause], *, only_things: bool = False) -> list[Keyword]:
    """Words and pairs of them that at least two members hold, and twice as often as the others. No two overlap."""
    held = [dict(_terms(cause, only_things)) for cause in members]
    inside = Counter(key for terms in held for key in terms)
    outside = Counter(key for cause in others for key in dict(_terms(cause, only_things=False)))

    def shares(key: tuple[str, ...]) -> tuple[float, float]:
        return inside[key] / len(members), outside[key] / max(1, len(others))

    def worth(key: tuple[str, ...]) -> float:
        return (shares(key)[0] - shares(key)[1]) * math.sqrt(len(key))

    chosen: dict[tuple[str, ...], Keyword] = {}
    for key in sorted(inside, key=worth, reverse=True):
        share, other_share = shares(key)
        if inside[key] > 1 and share >= max(MIN_SHARE, 2 * other_share) and not any(map(set(key).intersection, chosen)):
            cause, terms = next(pair for pair in zip(members, held, strict=True) if key in pair[1])
            chosen[key] = Keyword(terms[key], share, other_share, cause.diagnosis)
    return list(chosen.values())[:SHOWN]


def subjects(members: Sequence[Cause], others: Sequence[Cause], beyond: Mistake | None) -> list[Keyword]:
    """What the mistakes were about, leaving out what the name of their kind says already."""
    said = set(words.stems(beyond.name if beyond else ""))
    return [
        found
        for found in setting_apart(members, others, only_things=True)
        if said.isdisjoint(words.stems(found.words))
        and not (beyond and beyond.concept in concepts.named_in(found.words))
    ]


def _follows_an_article(said: list[str], number: int, agents: set[str]) -> bool:
    """In "the agent guesses", the article is the agent's."""
    before = said[max(0, number - 2) : number]
    return not ARTICLES.isdisjoint(before) and before[-1].lower() not in agents | ACTORS


def _terms(cause: Cause, only_things: bool) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each as its stems and as it is written."""
    plain = features.stop_words() | features.TELLING | FILLER
    agents = {agent.lower() for agent in cause.agents}
    for clause in CLAUSE.findall(PLACEHOLDER.sub(".", cause.text)):
        said = [word if word[1:].lower() != word[1:] else word.lower() for word in WORD.findall(clause)]
        usable = [
            word
            if word[0].isalpha()
            and 2 < len(word) < 40
            and word.lower() not in plain | agents
            and not (only_things and (NO_THING.fullmatch(word) or not _follows_an_article(said, number, agents)))
            else None
            for number, word in enumerate(said)
        ]
        for run in [*([word] for word in usable), *pairwise(usable)]:
            if None not in run and (stems := tuple(words.stems(text := " ".join(map(str, run))))):
                yield stems, text
