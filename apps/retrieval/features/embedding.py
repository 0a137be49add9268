"""Texts as vectors, by a sentence-transformers model that is loaded on first use."""

import functools
import itertools
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from apps.retrieval.features.embedding_prompts import prompts_of
from apps.retrieval.inference import backends

Vectors: TypeAlias = NDArray[np.float32]

# What the sentences of a list have in common says nothing about a failure, so that direction is taken out of every
# vector. The first makes unrelated texts score near zero with any model. The second stops a vague diagnosis from
# being close to every query.
UNINFORMATIVE = [
    [
        *("The museum opens at nine on weekdays.", "Add two spoons of sugar and stir.", "Cells divide by mitosis."),
        *("Rivers carry sediment to the sea.", "Her second novel sold poorly.", "Interest rates rose again in spring."),
        *("The team won the final by one goal.", "Which train goes to the airport?", "We adopted a grey cat."),
        *("Paint the fence before it rains.", "The court dismissed the appeal.", "Sort the list by its second column."),
    ],
    [
        *("The agent made a mistake.", "The agent failed.", "The assistant did it wrong."),
        *("The agent's answer was incorrect.", "The model made an error in this step."),
        "This step caused the task to fail.",
    ],
]

# A fast tokenizer cannot be used by two threads at once.
_lock = threading.Lock()
_background = ThreadPoolExecutor(1, "embedding")


class Encoder:
    def __init__(self, name: str) -> None:
        self.backend = backends.load(name)
        self.prompts = prompts_of(name)
        lists = itertools.product(UNINFORMATIVE, dict.fromkeys(self.prompts))
        means = np.stack([self._encode(sentences, prompt).mean(axis=0) for sentences, prompt in lists], axis=1)
        self.uninformative = np.linalg.qr(means).Q

    def __call__(self, texts: Sequence[str], are_queries: bool) -> Vectors:
        vectors = self._encode(texts, self.prompts.query if are_queries else self.prompts.document)
        vectors -= vectors @ self.uninformative @ self.uninformative.T
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.float32)

    def _encode(self, texts: Sequence[str], prompt: str = "") -> Vectors:
        chosen = prompt if any(self.prompts) else None  # None leaves the model its default prompt, if it has one
        return self.backend.encode(texts, chosen)


@functools.lru_cache(maxsize=2)  # the old model and the new, while the index moves from one to the other
def _encoder(name: str) -> Encoder:
    return Encoder(name)


def embed(model: str, texts: Sequence[str], *, are_queries: bool = False) -> Vectors:
    """One unit vector for each text."""
    with _lock:
        return _encoder(model)(texts, are_queries)


def backend_of(model: str) -> str:
    with _lock:
        return _encoder(model).backend.name


def embed_meanwhile(model: str, texts: Sequence[str]) -> Future[Vectors]:
    """A search's queries, so that it can look its words up in the database while the model works."""
    return _background.submit(embed, model, texts, are_queries=True)
