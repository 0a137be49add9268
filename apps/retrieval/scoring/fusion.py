"""From what each view says of an incident to one score between 0 and 1.

No score depends on the other results, so scores can be compared between queries and against a threshold.
"""

import math
from enum import StrEnum
from typing import NamedTuple, TypeAlias


class View(StrEnum):
    CAUSE = "cause"  # a diagnosis, by meaning and by its words
    SYMPTOM = "symptom"  # the last errors and steps, by meaning
    TASK = "task"  # the goal, by meaning
    ERROR = "error"  # an error line of any step
    WORDS = "words"  # the words of all steps
    BEHAVIOUR = "behaviour"  # tools called, failures, loops and the ending


Signals: TypeAlias = dict[View, float]


class Fused(NamedTuple):
    score: float
    support: float  # what all views gave together, which orders equal scores
    reasons: list[View]


# Unrelated queries stay below this. docs/benchmarks.md has the measurement.
DEFAULT_MIN_SCORE = 0.25

# A text is about one thing, so its best view decides. For each: the level that unrelated text often reaches, which
# counts for nothing, and what a perfect match is worth.
TEXT_FLOOR_AND_WORTH = {
    View.CAUSE: (0, 1.0),
    View.ERROR: (0, 0.95),
    View.WORDS: (0.35, 0.65),
    View.SYMPTOM: (0.3, 0.8),
    View.TASK: (0.3, 0.8),
}

# Two runs are compared in every view at once. Behaviour finds the fault in another task; the rest find the same run.
RUN_SHARES = {View.BEHAVIOUR: 0.28, View.WORDS: 0.42, View.TASK: 0.25, View.SYMPTOM: 0.05}
# Many runs have no error, so a shared one is a bonus: it closes this much of the gap to 1.
RUN_ERROR_BONUS = 0.1

# How much a diagnosis with the query's meaning, its words or its concepts proves on its own.
CAUSE_MEANING_WORTH = 0.65
CAUSE_WORDS_WORTH = 0.85
CAUSE_CONCEPTS_WORTH = 0.25

ERROR_WORDS_SHARE = 0.55

# A view is named as a reason when it gave at least this share of what the best one gave.
REASON_SHARE = 0.6


def cause_signal(meaning: float, word_product: float, size: int, concepts: float) -> float:
    word_cosine = word_product / math.sqrt(max(size, 1))
    proofs = (CAUSE_MEANING_WORTH * meaning, CAUSE_WORDS_WORTH * word_cosine, CAUSE_CONCEPTS_WORTH * concepts)
    return 1 - math.prod(1 - proof for proof in proofs)


def error_signal(line_share: float, word_share: float) -> float:
    return (1 - ERROR_WORDS_SHARE) * line_share + ERROR_WORDS_SHARE * word_share**2


def words_signal(share: float, share_by_chance: float) -> float:
    """A long run holds the words of almost any sentence, so only what it holds beyond chance counts."""
    return share - share_by_chance


def of_text(signals: Signals) -> Fused:
    parts = {
        view: worth * max(0, signals[view] - floor) / (1 - floor)
        for view, (floor, worth) in TEXT_FLOOR_AND_WORTH.items()
        if view in signals
    }
    return Fused(min(1, max(parts.values(), default=0)), sum(parts.values()), _reasons(parts))


def of_run(signals: Signals) -> Fused:
    parts = {view: share * max(0, signals[view]) for view, share in RUN_SHARES.items()}
    total = min(1, sum(parts.values()))
    score = total + RUN_ERROR_BONUS * signals[View.ERROR] * (1 - total)
    return Fused(score, total, _reasons(parts | {View.ERROR: max(RUN_SHARES.values()) * signals[View.ERROR]}))


def _reasons(parts: Signals) -> list[View]:
    ranked = sorted(parts, key=lambda view: -parts[view])
    return [view for view in ranked if parts[view] > REASON_SHARE * parts[ranked[0]]]
