"""Where the hub keeps its files."""

import os
from pathlib import Path

from apps.core import environment
from apps.core.errors import SetupError


def default_data_dir() -> Path:
    # Postgres will not run as root, and its account cannot enter root's home.
    if os.geteuid() == 0:
        return Path("/var/lib/errorhub")
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share", "errorhub")


def data_dir() -> Path:
    return environment.folder("DATA_DIR", default_data_dir())


def downloads_dir() -> Path:
    return environment.folder("DOWNLOADS_DIR", data_dir() / "downloads")


def key_file() -> Path:
    return data_dir() / "secret.key"


def read_key() -> str:
    try:
        return key_file().read_text().strip()
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise SetupError(f"Cannot read {key_file()} ({error.strerror}); run this as the hub's account.") from error


def assets_dir(name: str) -> Path:
    """`templates` or `static`: inside the package when installed from a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name
