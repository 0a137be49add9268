"""Typed reads of the ERRORHUB_* environment variables."""

import os
from pathlib import Path

from apps.core.errors import SetupError


def text(name: str, default: str = "") -> str:
    return os.environ.get(f"ERRORHUB_{name}", "").strip() or default


def number(name: str, default: int) -> int:
    value = text(name, str(default))
    if not value.isdecimal() or int(value) < 1:
        raise SetupError(f"ERRORHUB_{name} must be a whole number above zero, not {value!r}.")
    return int(value)


def folder(name: str, default: Path) -> Path:
    return Path(text(name, str(default))).expanduser().resolve()


def words(name: str) -> list[str]:
    return text(name).replace(",", " ").split()
