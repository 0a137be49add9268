"""The keys that a value stands under, which often say what it is."""

from typing import TypeAlias

Path: TypeAlias = tuple[str, ...]

MAX_KEY = 80  # characters; it is the last words of a key that say what its value is

# Kubernetes, HAR and OpenTelemetry write a pair as {"name": "DB_PASSWORD", "value": ...}.
NAMING_KEYS = ("name", "key", "Name", "Key", "field", "label")
_WRAPPERS = {"value", "Value", "values", "stringValue", "string_value", "intValue", "int_value"}


def descend(path: Path, key: str, name: str = "") -> Path:
    """The path below `key`, in an object that calls itself `name`. Two keys are enough: `customer`, `name`."""
    if key in _WRAPPERS:
        return (name[-MAX_KEY:],) if name else path
    return (*path[-1:], key[-MAX_KEY:])
