"""How well a cause fits each seed failure mode and each kind of mistake, by meaning and by its concepts."""

import functools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from apps.incidents import seeds
from apps.retrieval.features import concepts
from apps.retrieval.features.embedding import Vectors, embed
from apps.retrieval.index import spaces
from apps.taxonomy.causes import Cause
from apps.taxonomy.mistakes import MISTAKES

MODES = list(seeds.MODES)

MODE_OF_CONCEPT = {
    "invented": "memory.hallucination",
    "assumed": "verification.missing_task_validation",
    "unchecked": "verification.missing_task_validation",
    "unread": "observation.ignored",
    "disobeyed": "planning.constraint_ignorance",
    "misread": "observation.misread",
    "incomplete": "verification.premature_stop",
    "stopped early": "verification.premature_stop",
    "looped": "planning.inefficient_plan",
    "wrong call": "action.parameter_error",
    "malformed": "action.format_error",
    "blocked": "system.environment_error",
    "throttled": "system.llm_limit",
    "out of context": "system.llm_limit",
    "timed out": "system.environment_error",
    "forgot": "memory.retrieval_failure",
    "outdated": "observation.timing",
    "off topic": "planning.inefficient_plan",
    "unable": "planning.impossible_action",
}
CONCEPT_WORTH = 0.35
MISTAKE_CONCEPT_WORTH = 0.2

# Below either, the cause stays uncategorised.
SURE = 0.42
MARGIN = 0.04


def scores(text: str, vector: Vectors) -> NDArray[np.float32]:
    """In the order of MODES."""
    named = {MODE_OF_CONCEPT.get(concept) for concept in concepts.named_in(text)}
    bonus = np.array([CONCEPT_WORTH * (mode in named) for mode in MODES], np.float32)
    return np.asarray(_vectors(spaces.serving().model) @ vector + bonus)


def mode_of(text: str, vector: Vectors) -> str | None:
    found = scores(text, vector)
    second, first = np.sort(found)[-2:]
    return MODES[int(found.argmax())] if first >= SURE and first - second >= MARGIN else None


def mistake_scores(group: Sequence[Cause]) -> NDArray[np.float32]:
    """A row for each cause, in the order of MISTAKES."""
    named = np.array([[each.concept in cause.concepts for each in MISTAKES.values()] for cause in group], np.float32)
    cosines = np.array([cause.vector for cause in group]) @ _mistake_vectors(spaces.serving().model).T
    return np.asarray(cosines + MISTAKE_CONCEPT_WORTH * named)


def vectors_of(texts: Sequence[str]) -> list[Vectors]:
    """For the few texts that come again and again, such as a description or a fault's title."""
    model = spaces.serving().model
    return [_vector(model, text) for text in texts]


@functools.lru_cache(maxsize=1000)
def _vector(model: str, text: str) -> Vectors:
    return np.asarray(embed(model, [text])[0])


@functools.lru_cache(maxsize=2)
def _mistake_vectors(model: str) -> Vectors:
    return embed(model, [f"{each.name}. {each.description}" for each in MISTAKES.values()])


@functools.lru_cache(maxsize=2)
def _vectors(model: str) -> Vectors:
    return embed(model, list(seeds.MODES.values()))
