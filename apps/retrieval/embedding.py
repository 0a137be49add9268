"""The sentence-transformers model, loaded on first use: importing torch takes seconds, and forking after use hangs."""

import functools
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from django.conf import settings
from numpy.typing import NDArray

from apps.core import model_files

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

# A fast tokenizer cannot be used by two threads at once.
_lock = threading.Lock()


@functools.cache
def _load(name: str) -> "SentenceTransformer":
    from sentence_transformers import SentenceTransformer
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()  # type: ignore[no-untyped-call]
    model: SentenceTransformer = SentenceTransformer(str(model_files.locate(name)), local_files_only=True)
    return model


def embed(texts: Sequence[str]) -> NDArray[np.float32]:
    """One unit vector for each text."""
    with _lock:
        model = _load(settings.EMBEDDING_MODEL)
        return np.asarray(model.encode(list(texts), normalize_embeddings=True, show_progress_bar=False))
