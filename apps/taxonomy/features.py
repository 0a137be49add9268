"""Causes as points to cluster: their meaning, their words and their concepts, without the task's topic."""

import functools
import re
from collections.abc import Sequence

import numpy as np

from apps.retrieval.features import words
from apps.retrieval.features.embedding import Vectors
from apps.taxonomy.causes import Cause

WORDS_WEIGHT = 0.5
CONCEPTS_WEIGHT = 0.3
MAX_VOCABULARY = 600  # each word takes a column of every point

# With only this many causes, their mean says little about what they all share, and counts half.
CENTRED_AFTER = 10

# Numbers, identifiers and paths, and a capitalised word inside a sentence.
PARTICULAR = re.compile(r"\S*[\d_/<]\S*|(?<=[a-z,] )[A-Z][a-z]+\b")

# They are stop words elsewhere, but here they are half of what went wrong.
TELLING = {"not", "no", "never", "without", "only", "cannot", "before", "twice"}


@functools.cache
def stop_words() -> frozenset[str]:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # importing it takes a second

    return frozenset(ENGLISH_STOP_WORDS - TELLING)


def topic_stems(cause: Cause) -> set[str]:
    return set(words.stems(" ".join([cause.task, *cause.agents]))) - {word[: words.STEM_LENGTH] for word in TELLING}


def vectorize(causes: Sequence[Cause]) -> Vectors:
    """Unit vectors."""
    stops = {word[: words.STEM_LENGTH] for word in stop_words()}
    stems = [set(words.stems(PARTICULAR.sub(" ", cause.text))) - stops - topic_stems(cause) for cause in causes]
    named = [set(cause.concepts) for cause in causes]
    parts = [
        np.array([cause.vector for cause in causes]),
        _tf_idf(stems, WORDS_WEIGHT),
        _tf_idf(named, CONCEPTS_WEIGHT),
    ]
    return unit(np.hstack(parts))


def centred(points: Vectors) -> Vectors:
    """Less what they all share, so that unrelated causes have a cosine near zero."""
    return unit(points - points.sum(axis=0) / (len(points) + CENTRED_AFTER))


def unit(points: Vectors) -> Vectors:
    """In place."""
    points /= np.sqrt(np.einsum("ij,ij->i", points, points)).clip(min=1e-6)[:, None]
    return points


def _tf_idf(documents: Sequence[set[str]], weight: float) -> Vectors:
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(analyzer=sorted, min_df=2, max_features=MAX_VOCABULARY, dtype=np.float32)
    try:
        return np.asarray((vectorizer.fit_transform(documents) * np.float32(weight**0.5)).toarray())
    except ValueError:  # no term occurs twice
        return np.zeros((len(documents), 0), np.float32)
