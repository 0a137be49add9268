"""Which way this machine runs an embedding model. All ways give vectors that can be compared."""

import functools
import hashlib
import logging
import shutil
import subprocess
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Protocol

import numpy as np
from django.conf import settings
from filelock import FileLock
from numpy.typing import NDArray

from apps.core import model_files
from apps.retrieval.inference.onnx_backend import OnnxModel, Precision, Summary

EXPORTER = "apps.retrieval.inference.onnx_export"

# Raise it when the exporter writes other files.
EXPORT_VERSION = 1

logger = logging.getLogger(__name__)


class Backend(Protocol):
    name: str

    def encode(self, texts: Sequence[str], prompt: str | None) -> NDArray[np.float32]:
        """Unit vectors. With no prompt, the model takes its default one, if it has any."""


def load(model: str) -> Backend:
    if _wants_onnx():
        if not (folder := _folder(model)).exists():
            export(model)
        if (summary := Summary.read(folder)) and summary.precision is not Precision.NONE:
            return OnnxModel(folder, summary)
    from apps.retrieval.inference.torch_backend import TorchModel  # torch takes seconds and 400 MB

    return TorchModel(model_files.locate(model))


@functools.cache
def has_gpu() -> bool:
    """Without asking torch, since a process that has asked can no longer fork."""
    return bool(shutil.which("nvidia-smi")) and not metadata.version("torch").endswith("+cpu")


def needs_export(model: str) -> bool:
    return _wants_onnx() and not _folder(model).exists()


def export(model: str) -> None:
    """In a process of its own, which takes torch's memory with it. After a failure, the next start tries again."""
    folder = _folder(model)
    draft = folder.with_suffix(".draft")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                shutil.rmtree(draft, ignore_errors=True)
                command = [sys.executable, "-P", "-m", EXPORTER, str(model_files.locate(model)), str(draft)]
                subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
                draft.rename(folder)
    except (OSError, subprocess.CalledProcessError) as error:
        logger.warning("Could not export %s to ONNX, so it runs in torch, which is slower: %s", model, error)


def _wants_onnx() -> bool:
    return settings.EMBEDDING_BACKEND == "onnx" or (settings.EMBEDDING_BACKEND == "auto" and not has_gpu())


def _folder(model: str) -> Path:
    """The settings beside the weights say how the text is cut and the vector pooled."""
    digest = hashlib.sha256(f"{EXPORT_VERSION} {model_files.fingerprint(model)}".encode())
    for path in sorted(model_files.locate(model).glob("**/*.json")):
        digest.update(path.read_bytes() if "config" in path.name else b"%d" % path.stat().st_size)
    return Path(settings.CACHE_DIR, "onnx", digest.hexdigest()[:32])
