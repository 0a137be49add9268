"""The model as sentence-transformers runs it, on a GPU if it finds one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from sentence_transformers import SentenceTransformer
from transformers.utils.logging import disable_progress_bar


class TorchModel:
    def __init__(self, folder: Path, device: str | None = None) -> None:
        # A passage is too short to gain from a second thread, which would spin on the core that Postgres needs.
        torch.set_num_threads(1)
        disable_progress_bar()  # type: ignore[no-untyped-call]
        self.model = SentenceTransformer(str(folder), local_files_only=True, device=device).eval()
        self.name = f"torch on {self.model.device.type}"

    def encode(self, texts: Sequence[str], prompt: str | None) -> NDArray[np.float32]:
        return np.asarray(
            self.model.encode(list(texts), prompt=prompt, normalize_embeddings=True, show_progress_bar=False)
        )
