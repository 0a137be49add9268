"""Names a group of causes without an LLM: by the kind of mistake that they are like, and by words that they share."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from apps.core.text import one_line
from apps.taxonomy import keywords, seed_matching
from apps.taxonomy.causes import Cause
from apps.taxonomy.mistakes import MISTAKES

QUOTE_LENGTH = 160

# The members' mean score with a kind of mistake. Below it, none of the known kinds is claimed.
IS_THAT_KIND = 0.28
# A kind that has its own jargon loses this much if no member uses any of it.
UNNAMED = 0.08
# Words that this share of the members have are part of the name, even where it would be unique without them.
TELLS_MORE = 0.75


@dataclass(frozen=True)
class Naming:
    name: str
    description: str
    sources: set[int]  # the diagnoses that its words were taken from


def mistake_of(members: Sequence[Cause]) -> str | None:
    """One whose jargon half of the members use. Or else one that suits the group, and is among the best for half."""
    scores = seed_matching.mistake_scores(members)
    named = Counter(name for cause in members for name in cause.concepts)
    uses = np.array([named[each.concept] / len(members) if each.concept else np.nan for each in MISTAKES.values()])
    means = scores.mean(axis=0) - UNNAMED * (uses == 0)
    if (is_named := (uses >= 0.5) & (means >= means.max() - UNNAMED)).any():
        return list(MISTAKES)[int(np.where(is_named, means, -1).argmax())]
    best, favourites = int(means.argmax()), Counter(np.argsort(-scores, axis=1)[:, :4].ravel().tolist())
    return list(MISTAKES)[best] if means[best] >= IS_THAT_KIND and 2 * favourites[best] >= len(members) else None


def name_group(members: Sequence[Cause], others: Sequence[Cause], taken: Collection[str]) -> Naming:
    """`members` come the most typical first."""
    if not members:
        return Naming("Another kind of mistake", "It has no incident that you can see.", set())
    quotes = dict(list({one_line(c.text, QUOTE_LENGTH).rstrip("."): c.diagnosis for c in members}.items())[:2])
    description = f"Causes such as {' and '.join(f'“{quote}”' for quote in quotes)}"
    names = list(_names(members, others))
    used = {name.casefold() for name in taken}
    name, sources = next((pair for pair in names if pair[0].casefold() not in used), names[0])
    return Naming(name, description, sources | set(quotes.values()))


def unique(name: str, taken: Collection[str]) -> str:
    used = {each.casefold() for each in taken}
    numbered = (name if number == 1 else f"{name} ({number})" for number in itertools.count(1))
    return next(each for each in numbered if each.casefold() not in used)


def _names(members: Sequence[Cause], others: Sequence[Cause]) -> Iterator[tuple[str, set[int]]]:
    """The best first, each with the diagnoses that it quotes."""
    mistake = MISTAKES.get(mistake_of(members) or "")
    subjects = keywords.subjects(members, others, beyond=mistake)
    if mistake is None:
        yield from ((f"Mishandled the {found.words}", {found.source}) for found in subjects)
        shared = keywords.setting_apart(members, others)
        yield from ((f"Mistakes around “{found.words}”", {found.source}) for found in shared)
        yield "Mistakes of mixed kinds", set()
        return
    narrowed = [(f"{mistake.name}: {found.words}", {found.source}, found.share) for found in subjects]
    yield from ((name, sources) for name, sources, share in narrowed if share >= TELLS_MORE)
    yield mistake.name, set()
    yield from ((name, sources) for name, sources, _ in narrowed)
