"""Where the hub keeps its files."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

from apps.core.environment import Environment
from apps.core.errors import SetupError
from apps.core.keys import new_master_key


def default_data_dir() -> Path:
    # Postgres will not run as root, and its account cannot enter root's home.
    if os.geteuid() == 0:
        return Path("/var/lib/errorhub")
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "errorhub")


def data_dir() -> Path:
    return Environment.read().DATA_DIR or default_data_dir().expanduser().resolve()


def downloads_dir() -> Path:
    return Environment.read().DOWNLOADS_DIR or (data_dir() / "downloads").resolve()


def key_file() -> Path:
    return data_dir() / "secret.key"


def read_key() -> str:
    """Empty before the first start."""
    try:
        return Environment.read().SECRET_KEY or key_file().read_text().strip()
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except OSError as error:
        raise SetupError(f"Cannot read {key_file()} ({error.strerror}); run this as the hub's account.") from error


def prepare_data_dir(with_key: bool) -> None:
    try:
        data_dir().mkdir(parents=True, exist_ok=True)
        if with_key and not read_key():
            # Linked into place once it is whole, so that two first commands cannot end up with different keys.
            with tempfile.NamedTemporaryFile("w", dir=data_dir()) as draft, suppress(FileExistsError):
                draft.write(new_master_key() + "\n")
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, key_file())
    except OSError as error:
        raise SetupError(
            f"Cannot use the data folder {data_dir()} ({error.strerror}); set ERRORHUB_DATA_DIR to another."
        ) from error


def assets_dir(name: str) -> Path:
    """`templates` or `static`: inside the package when installed from a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name
