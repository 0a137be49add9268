"""A query, turned into the weighted terms and vectors that are compared with the index."""

import re
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from apps.incidents import storage
from apps.incidents.models import Incident
from apps.incidents.shapes import Trajectory
from apps.redaction.normalize.unescape import with_letters
from apps.retrieval.features import concepts, error_lines, run_views, words
from apps.retrieval.features.embedding import Vectors, embed_meanwhile
from apps.retrieval.features.run_views import RunViews
from apps.retrieval.features.words import Kind
from apps.retrieval.index import vectors
from apps.retrieval.index.rarity import Rarities, Rarity, seen_by
from apps.retrieval.query.scope import Scope

Weights: TypeAlias = dict[int, float]

# Ids, counts and the parts of a path will differ next time. They still count a little, and fully when they are all.
VOLATILE_WEIGHT = 0.15
PATH = re.compile(r"(?<![^\s'\"(=])[\w.:~-]{0,200}(?:[/\\][\w.@~%+-]{0,200}){2,}")

# A longer paste is searched for by its last errors and its rarest words.
MAX_ERROR_LINES = 20
MAX_TERMS = 1000


@dataclass(frozen=True)
class TextQuery:
    text: str
    embedded: Future[Vectors]
    typical_cause: Vectors
    cause_words: Weights  # this and the next have length 1
    concepts: Weights
    words: Weights  # this and the next two sum to 1
    error_words: Weights
    error_lines: Weights
    rarity: Rarity  # among runs
    rarity_among_causes: Rarity

    @property
    def vector(self) -> Vectors:
        return np.asarray(self.embedded.result()[0])

    @property
    def cause_vector(self) -> Vectors:
        return self.vector - self.typical_cause

    def shares_by_chance(self, sizes: ArrayLike) -> NDArray[np.float64]:
        """How much of the words a run of each size would hold without being about them."""
        chances = self.rarity.chances(np.array(list(self.words), np.int32), np.asarray(sizes, float))
        return np.asarray(chances @ np.array(list(self.words.values())))


@dataclass(frozen=True)
class RunQuery:
    views: RunViews
    embedded: Future[Vectors]  # the symptom, then the task
    words: Weights  # of length 1
    error_lines: Weights
    rarity: Rarity


Query: TypeAlias = TextQuery | RunQuery


def parse(scope: Scope, asked: str | Trajectory | Incident) -> Query:
    """It returns while the model is still embedding."""
    if isinstance(asked, str):
        text = with_letters(asked)
        embedded = embed_meanwhile(scope.space.model, [text_passage(text)])
        return _of_text(text, embedded, seen_by(scope.team, scope.space))
    views = run_views.extract(storage.read_trajectory(asked) if isinstance(asked, Incident) else asked)
    embedded = embed_meanwhile(scope.space.model, [views.symptom, views.task])
    return of_run(views, embedded, seen_by(scope.team, scope.space).runs)


def text_passage(text: str) -> str:
    """The model reads only the start of a text, and a traceback's message is at its end."""
    return run_views.passage("\n".join([*reversed(error_lines.in_text(text)), text]) if "\n" in text else text)


def _of_text(text: str, embedded: Future[Vectors], rarities: Rarities) -> TextQuery:
    lines = (error_lines.in_text(text) or error_lines.in_error(text))[-MAX_ERROR_LINES:]
    stems = {words.term(Kind.CAUSE_WORD, stem): 1.0 for stem in words.stems(text)}
    named = {words.term(Kind.CONCEPT, name): 1.0 for name in concepts.named_in(text)}
    return TextQuery(
        text,
        embedded,
        rarities.typical_cause,
        cause_words=vectors.unit(_by_rarity(stems, rarities.causes)),
        concepts=vectors.unit(_by_rarity(named, rarities.causes)),
        words=_shares(_by_rarity(_word_weights(Kind.WORD, text), rarities.runs)),
        error_words=_shares(_by_rarity(_word_weights(Kind.ERROR_WORD, "\n".join(lines)), rarities.runs)),
        error_lines=_line_shares(lines, rarities.runs),
        rarity=rarities.runs,
        rarity_among_causes=rarities.causes,
    )


def of_run(views: RunViews, embedded: Future[Vectors], rarity: Rarity) -> RunQuery:
    terms, counts = (np.array(list(column), np.int32) for column in (views.counts, views.counts.values()))
    products = rarity.idf(terms) * damped(counts)
    weights = dict(zip(terms.tolist(), (products / np.linalg.norm(products)).tolist(), strict=True))
    return RunQuery(views, embedded, weights, _line_shares(views.error_lines[-MAX_ERROR_LINES:], rarity), rarity)


def damped(counts: NDArray[np.integer]) -> NDArray[np.float64]:
    """What a word that is in this many steps counts for. One that a run keeps coming back to is what it is about."""
    return np.where(counts > 0, 1 + 2 * np.log(counts.clip(1, 255), dtype=np.float64), 0)


def _word_weights(kind: Kind, text: str) -> Weights:
    outside_paths = set(words.tokens(PATH.sub(" ", text)))
    weights: Weights = defaultdict(float)
    for token in words.tokens(text):
        weight = 1 if token in outside_paths and not words.is_volatile(token) else VOLATILE_WEIGHT
        for form in words.forms(token):
            term = words.term(kind, form)
            weights[term] = max(weights[term], weight)
    return weights


def _line_shares(lines: Sequence[str], rarity: Rarity) -> Weights:
    signatures = [[words.term(Kind.ERROR_LINE, s) for s in error_lines.signatures(line)] for line in lines]
    weights: Weights = defaultdict(float)
    for terms, idf in zip(signatures, rarity.idf(np.array([s[1] for s in signatures], np.int32)), strict=True):
        for term, share in zip(terms, error_lines.SIGNATURE_SHARES, strict=True):
            weights[term] += share * float(idf)
    return _shares(weights)


def _by_rarity(weights: Weights, rarity: Rarity) -> Weights:
    rarities = rarity.idf(np.array(list(weights), np.int32)).tolist()
    weighted = [(term, weight * idf) for (term, weight), idf in zip(weights.items(), rarities, strict=True)]
    return dict(sorted(weighted, key=lambda item: -item[1])[:MAX_TERMS])


def _shares(weights: Weights) -> Weights:
    total = sum(weights.values())
    return {term: weight / total for term, weight in weights.items()}
