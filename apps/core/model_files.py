"""Where pretrained models live. A model is named by a Hugging Face id or by a folder; only `fetch` uses the network."""

import hashlib
import os
from pathlib import Path

from django.conf import settings
from filelock import FileLock

from apps.core.errors import SetupError

# Weights come as safetensors only, because loading a pickle runs its code.
WANTED = ["*.json", "*.txt", "*.model", "*.safetensors"]
UNWANTED = ["onnx/*", "openvino/*"]

COMPLETE = ".complete"

# Training changes weights all through the file, so pieces spread over it tell models apart at once.
FINGERPRINT_READS = 256


def _download_folder(name: str) -> Path:
    return Path(settings.DOWNLOADS_DIR, "models", name.replace("/", "--"))


def find(name: str) -> Path | None:
    if (given := Path(name).expanduser()).is_dir():
        return given.resolve()  # a relative path would be taken for a hub name
    folder = _download_folder(name)
    return folder if (folder / COMPLETE).exists() else None


def locate(name: str) -> Path:
    if folder := find(name):
        return folder
    raise SetupError(f"The model {name} is not on this machine; `errorhub download` fetches it.")


def fingerprint(name: str) -> str:
    """Changes when the weights do, though the name may stay the same."""
    digest, folder = hashlib.sha256(), locate(name)
    for path in sorted([*folder.rglob("*.safetensors"), *folder.rglob("*.bin")]):
        with path.open("rb") as weights:
            digest.update(b"%d" % path.stat().st_size)
            for _ in range(FINGERPRINT_READS):
                digest.update(weights.read(4096))
                weights.seek(path.stat().st_size // FINGERPRINT_READS, os.SEEK_CUR)
    return digest.hexdigest()


def fetch(name: str) -> Path:
    if folder := find(name):
        return folder
    if name.startswith(("/", ".", "~")):
        raise SetupError(f"The model folder {name} does not exist.")

    from huggingface_hub import model_info, snapshot_download

    folder = _download_folder(name)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        try:
            # Asked first, because without a network the download takes a half-filled folder for success.
            revision = model_info(name).sha
            snapshot_download(
                name, revision=revision, local_dir=folder, allow_patterns=WANTED, ignore_patterns=UNWANTED
            )
        except Exception as error:
            raise SetupError(
                f"Could not download the model {name} from Hugging Face ({type(error).__name__}); "
                "check the name and the network."
            ) from error
        if not any(folder.rglob("*.safetensors")):
            raise SetupError(f"The model {name} has no safetensors weights, and the hub loads no other kind.")
        (folder / COMPLETE).touch()
    return folder
