"""An exported model, which needs neither torch nor transformers."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

SUMMARY, GRAPH, TOKENIZER, PIECES, PIECE_IDS = "summary.json", "model.onnx", "tokenizer.json", "pieces.model", "ids.npy"
INPUT = "input_ids"


class Precision(StrEnum):
    INT8 = "int8"
    FLOAT32 = "float32"
    NONE = "none"  # no export gave the model's own vectors


class Summary(BaseModel):
    precision: Precision
    default_prompt: str = ""
    max_tokens: int = 0
    first_ids: list[int] = []  # the special tokens around a text
    last_ids: list[int] = []

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        return cls.model_validate_json((folder / SUMMARY).read_bytes()) if folder.exists() else None


class OnnxModel:
    def __init__(self, folder: Path, summary: Summary) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # so it starts no thread, and the process may fork
        # That fusion is five times as slow as the two operations that it replaces.
        self._session = onnxruntime.InferenceSession(
            folder / GRAPH, options, ["CPUExecutionProvider"], disabled_optimizers=["SkipLayerNormFusion"]
        )
        self._ids, self._summary = tokenizer_in(folder), summary
        self.name = f"ONNX in {summary.precision}"

    def encode(self, texts: Sequence[str], prompt: str | None) -> NDArray[np.float32]:
        """One at a time. In a batch they would share the scale of int8, and a vector would depend on its company."""
        prompt = self._summary.default_prompt if prompt is None else prompt
        vectors = np.array([self._vector(prompt + text) for text in texts], np.float32)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    def _vector(self, text: str) -> NDArray[np.float32]:
        first, last = self._summary.first_ids, self._summary.last_ids
        ids = self._ids(text)[: self._summary.max_tokens - len(first) - len(last)]
        return np.asarray(self._session.run(None, {INPUT: np.array([[*first, *ids, *last]], np.int64)})[0][0])


def tokenizer_in(folder: Path) -> Callable[[str], list[int]]:
    """For a vocabulary of 250,000 pieces, SentencePiece takes 55 MB, and `tokenizers` 290."""
    if (folder / PIECES).exists():
        from sentencepiece import SentencePieceProcessor

        pieces, ids = SentencePieceProcessor(str(folder / PIECES)), np.load(folder / PIECE_IDS)
        return lambda text: list(ids[pieces.encode(text)])
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    return lambda text: list(tokenizer.encode(text, add_special_tokens=False).ids)
