"""Names a group of causes without an LLM: by the phrases of its members that best say what they all mean."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from apps.core.text import one_line
from apps.redaction.placeholders import PLACEHOLDER
from apps.retrieval.features import concepts, words
from apps.retrieval.features.embedding import Vectors
from apps.taxonomy import features
from apps.taxonomy.causes import Cause

MAX_PHRASE_WORDS = 7
CANDIDATES = 60
QUOTE_LENGTH = 160

# A phrase gains this much for saying what happened, and not just to what.
SAYS_WHAT_HAPPENED = 0.12
# A name gets a second phrase while it is shorter than this.
SHORT_NAME = 30

CLAUSE = re.compile(r"[^.,;:()\[\]{}\"=\n]+")
WORD = re.compile(r"[^\W\d][\w'’-]*|\S+")
NEGATION = re.compile(r"not|no|never|without|cannot|\w+n['’]t")
HAPPENED = re.compile(rf"\b(?:{NEGATION.pattern}|\w{{3,}}ed|\w{{4,}}ly)\b")

# Nearly every diagnosis has these, and they say nothing of what went wrong.
FILLER = {"agent", "assistant", "step", "result"}
# They may open a phrase, but not end it.
OPENERS = {"did", "does", "could", "didn't", "couldn't", "was", *features.TELLING}


@dataclass(frozen=True)
class Naming:
    name: str
    description: str
    sources: set[int]  # the diagnoses that its words were taken from


def name_group(
    members: Sequence[Cause], others: Sequence[Cause], fallback: str, embed: Callable[[list[str]], Vectors]
) -> Naming:
    """`members` come the most typical first."""
    if not members:
        return Naming(fallback, "It has no incident that you can see.", set())
    phrases = _candidates(members, others)
    centre = np.mean([cause.vector for cause in members], axis=0)
    centre = centre - (np.mean([cause.vector for cause in others], axis=0) / 2 if others else 0)
    fits = embed(list(phrases)) @ centre / max(float(np.linalg.norm(centre)), 1e-6) if phrases else []
    worth = {phrase: fit + SAYS_WHAT_HAPPENED * _tells(phrase) for phrase, fit in zip(phrases, fits, strict=True)}
    chosen: list[str] = []
    for phrase in sorted(worth, key=lambda phrase: -worth[phrase]):
        if len(chosen) < 2 and len("".join(chosen)) < SHORT_NAME and not _stems(phrase) & _stems(" ".join(chosen)):
            chosen.append(phrase)
    says_enough = any(" " in phrase for phrase in chosen) or len("".join(chosen)) >= SHORT_NAME
    name = "; ".join(chosen) if says_enough else _opening(members[0]) or fallback
    quotes = dict(
        list({one_line(cause.text, QUOTE_LENGTH).rstrip("."): cause.diagnosis for cause in members}.items())[:2]
    )
    description = f"Causes such as {' and '.join(f'“{quote}”' for quote in quotes)}"
    return Naming(
        name[0].upper() + name[1:], description, {phrases[phrase] for phrase in chosen} | set(quotes.values())
    )


def _opening(cause: Cause) -> str:
    """For members that share too few words: how the most typical one starts."""
    said, names = PLACEHOLDER.sub("", cause.text).split(), {"the", *FILLER, *(agent.lower() for agent in cause.agents)}
    return one_line(" ".join(itertools.dropwhile(lambda word: word.lower() in names, said)), 2 * SHORT_NAME).rstrip(".")


def _tells(phrase: str) -> bool:
    return bool(HAPPENED.search(phrase) or concepts.named_in(phrase))


def _stems(text: str) -> set[str]:
    return set(
        words.stems(" ".join(word for word in text.lower().split() if word not in features.stop_words() | OPENERS))
    )


def _candidates(members: Sequence[Cause], others: Sequence[Cause]) -> dict[str, int]:
    """Each with a diagnosis that holds it. Those whose words set the members apart from the others come first."""
    inside = Counter(stem for cause in members for stem in _stems(cause.text) - features.topic_stems(cause))
    outside = Counter(stem for cause in others for stem in _stems(cause.text))
    lifts = {
        stem: count
        * math.log(max(1, count / len(members) * (len(others) + len(members)) / (outside[stem] + count)) + 0.1)
        for stem, count in inside.items()
        if count > 1
    }
    found: dict[str, int] = {}
    for cause in members:
        for phrase in _phrases(cause, set(lifts)):
            found.setdefault(phrase, cause.diagnosis)

    def promise(phrase: str) -> float:
        stems = _stems(phrase)
        return sum(lifts.get(stem, 0) for stem in stems) / math.sqrt(len(stems) + 1) * (1 + _tells(phrase))

    return {phrase: found[phrase] for phrase in sorted(filter(promise, found), key=promise, reverse=True)[:CANDIDATES]}


def _phrases(cause: Cause, shared: set[str]) -> Iterator[str]:
    """Runs of words that are shared by members, or that say what happened. Agents and particulars end a run."""
    stops, agents = features.stop_words(), {agent.lower() for agent in cause.agents}
    for clause in CLAUSE.findall(PLACEHOLDER.sub(".", cause.text)):
        said = [word if word[1:].lower() != word[1:] else word.lower() for word in WORD.findall(clause)]
        usable = [
            word[0].isalpha()
            and len(word) < 40
            and word.lower() not in agents | FILLER
            and (_stems(word) <= shared or _tells(word))
            for word in said
        ]
        for start, first in enumerate(said):
            if any(map(NEGATION.fullmatch, said[max(0, start - 2) : start])):  # it would say the opposite
                continue
            for end in range(start, min(start + MAX_PHRASE_WORDS, len(said))):
                if not usable[end] or (first in stops and first not in OPENERS):
                    break
                if said[end] not in stops | OPENERS:
                    yield " ".join(said[start : end + 1])
