"""Which category's examples a cause is like, and whether that is beyond doubt."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from apps.taxonomy.causes import Cause

# Two causes score their cosine, and more if they name the same kind of mistake, or less if each names another.
SAME_CONCEPT = 0.25
OTHER_CONCEPT = 0.15

# A score with one example, or the mean of the nearest few of a category. Either is enough.
LIKE_ONE = 0.75
LIKE_SEVERAL = 0.5
SEVERAL = 3

# From here up to those, a person is asked. So is one when a second category comes this close to the first.
WORTH_ASKING = 0.4
TOO_CLOSE = 0.05


class Example(NamedTuple):
    cause: Cause
    category: int | None  # None is uncategorised, which a correction can teach too
    is_corrected: bool = False


class Match(NamedTuple):
    category: int | None
    score: float
    like: int  # the diagnosis of the nearest example
    is_sure: bool


def score(one: Cause, other: Cause) -> float:
    cosine = float(one.vector @ other.vector)
    if one.concepts and other.concepts:
        return cosine + (SAME_CONCEPT if one.concepts & other.concepts else -OTHER_CONCEPT)
    return cosine


def best_match(cause: Cause, examples: Sequence[Example]) -> Match | None:
    others = (example for example in examples if example.cause.diagnosis != cause.diagnosis)
    scored = sorted(((score(cause, example.cause), example) for example in others), key=lambda pair: -pair[0])
    near: dict[int, list[tuple[float, Example]]] = defaultdict(list)
    for value, example in scored:
        if example.is_corrected and value >= LIKE_ONE:  # a person has spoken on a case like this
            return Match(example.category, value, example.cause.diagnosis, is_sure=True)
        if example.category and len(near[example.category]) < SEVERAL:
            near[example.category].append((value, example))
    ranked = sorted((_match(category, pairs) for category, pairs in near.items()), key=lambda match: -match.score)
    if not ranked or not (ranked[0].is_sure or ranked[0].score >= WORTH_ASKING):
        return None
    is_contested = len(ranked) > 1 and ranked[0].score - ranked[1].score < TOO_CLOSE
    return ranked[0]._replace(is_sure=ranked[0].is_sure and not is_contested)


def _match(category: int, nearest: list[tuple[float, Example]]) -> Match:
    """A category with too few examples scores as if the missing ones were a good deal farther."""
    values = [value for value, _ in nearest]
    mean = fmean(values + [values[-1] - (LIKE_ONE - LIKE_SEVERAL)] * (SEVERAL - len(values)))
    is_sure = values[0] >= LIKE_ONE or (len(values) == SEVERAL and mean >= LIKE_SEVERAL)
    return Match(category, max(mean, values[0] - (LIKE_ONE - LIKE_SEVERAL)), nearest[0][1].cause.diagnosis, is_sure)
