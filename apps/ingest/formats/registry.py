"""Every format that the hub reads, and what it says of a record that is in none."""

import functools
import importlib
import pkgutil
from collections.abc import Sequence
from typing import TypeVar

from apps.core.text import one_line
from apps.core.types import Json
from apps.ingest.formats import readers
from apps.ingest.formats.format import Format

KEYS_SHOWN, KEY_LENGTH, NEAREST_SHOWN = 8, 40, 3
SEE_DOCS = "The manual's page Formats lists them all, and how to get each file."

Kind = TypeVar("Kind", bound=Format)


@functools.cache
def formats() -> list[Format]:
    modules = (importlib.import_module(f"{readers.__name__}.{m.name}") for m in pkgutil.iter_modules(readers.__path__))
    return sorted((format for module in modules for format in module.FORMATS), key=lambda format: format.is_general)


def format_of(values: Sequence[Json], kind: type[Kind]) -> Kind | None:
    """The format of this kind that recognises one of the values."""
    return next((f for f in formats() if isinstance(f, kind) and any(map(f.recognises, values))), None)


def is_known(value: Json) -> bool:
    return any(format.recognises(value) for format in formats())


def not_recognised(value: Json) -> str:
    """What was seen, and which formats are near. It quotes the upload's keys."""
    if not isinstance(value, dict) or not value:
        return f"is JSON, but not in a format that the hub reads: it is {_kind(value)}. {SEE_DOCS}"
    return f"is JSON, but not in a format that the hub reads. Its keys are: {_keys_and_nearest(value)}"


def table_not_recognised(columns: Sequence[str]) -> str:
    seen = _keys_and_nearest(dict.fromkeys(columns))
    return f"is a table, but not in a format that the hub reads. Its columns are: {seen}"


def _keys_and_nearest(value: dict[str, Json]) -> str:
    keys = [one_line(key, KEY_LENGTH) for key in list(value)[:KEYS_SHOWN]] + ["…"] * (len(value) > KEYS_SHOWN)
    near = f"The nearest formats are: {', '.join(names)}. " if (names := _nearest(value)) else "No format is near. "
    return f"{', '.join(keys)}. {near}{SEE_DOCS}"


def _nearest(value: dict[str, Json]) -> list[str]:
    inner = (item[0] if isinstance(item, list) and item else item for item in value.values())
    seen = {*value, *(key for item in inner if isinstance(item, dict) for key in item)}
    shares = sorted(((len(seen & set(f.keys)) / len(f.keys), f.name) for f in formats()), key=lambda pair: -pair[0])
    return list(dict.fromkeys(name for share, name in shares if share and 2 * share >= shares[0][0]))[:NEAREST_SHOWN]


def _kind(value: Json) -> str:
    names = {dict: "an empty object", list: "an empty list", str: "a string", bool: "true or false", type(None): "null"}
    return names.get(type(value), "a number")
