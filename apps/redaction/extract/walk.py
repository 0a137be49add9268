"""Reach every piece of text in a run, and put changed pieces back without harming what holds them."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import NamedTuple

from apps.core.types import Json, JsonObject
from apps.redaction.extract.embedded import Part, data_uri_parts, json_parts
from apps.redaction.extract.key_paths import NO_PATH, Path, under
from apps.redaction.extract.siblings import item_paths, member_paths

# JSON in a string in JSON in a string... Real traces reach three or four, and each layer costs another reading.
MAX_ENCODINGS = 8


class Field(NamedTuple):
    """A value under its name in our schema. The name is a hint, like a key, and is never redacted."""

    name: str
    value: Json


class Leaf(NamedTuple):
    text: str
    path: Path
    too_deep: bool = False  # still encoded after MAX_ENCODINGS layers


Change = Callable[[Leaf], str]


class Walker:
    """Remembers how each string splits, since one redaction walks the same strings several times."""

    def __init__(self, *, read_json: bool = True) -> None:
        self._read_json = read_json
        self._parts: dict[str, list[Part]] = {}

    def leaves(self, field: Field) -> list[Leaf]:
        """The distinct keys, strings and numbers, as text."""
        seen: dict[Leaf, str] = {}
        self._value(field.value, under(field.name), lambda leaf: seen.setdefault(leaf, leaf.text))
        return list(seen)

    def rewrite(self, field: Field, changes: Mapping[Leaf, str]) -> Field:
        return Field(field.name, self._value(field.value, under(field.name), lambda leaf: changes.get(leaf, leaf.text)))

    def _value(self, value: Json, path: Path, change: Change) -> Json:
        if isinstance(value, str):
            return self._text(value, path, change, 0)
        if isinstance(value, dict):
            return self._object(value, path, change)
        if isinstance(value, list | tuple):
            return [self._value(item, at, change) for item, at in zip(value, item_paths(path, value), strict=True)]
        if value is None or isinstance(value, bool):
            return value
        if not isinstance(value, int | float):
            raise TypeError("not a JSON value")
        text = change(Leaf(str(value), path))
        return value if text == str(value) else text

    def _object(self, value: JsonObject, path: Path, change: Change) -> JsonObject:
        paths = member_paths(path, value)
        taken = _Keys(set(value))
        return {
            taken.rename(key, self._text(key, NO_PATH, change, 0)): self._value(item, paths[key], change)
            for key, item in value.items()
        }

    def _text(self, text: str, path: Path, change: Change, depth: int) -> str:
        parts = self._split(text)
        if not parts or depth == MAX_ENCODINGS:
            return change(Leaf(text, path, bool(parts))) if text else text
        changed = [
            (part, new)
            for part in parts
            if (new := self._text(part.text, part.path or path, change, depth + 1)) != part.text
        ]
        return _splice(text, parts, changed) if changed else text

    def _split(self, text: str) -> list[Part]:
        if (parts := self._parts.get(text)) is None:
            parts = self._parts[text] = (self._read_json and json_parts(text)) or data_uri_parts(text)
        return parts


class _Keys:
    """The keys of one object. Two that redact alike, such as `Mia` and `MIA`, must both keep their values."""

    def __init__(self, taken: set[str] | None = None) -> None:
        self.taken = taken or set()
        self._copies: dict[str, int] = {}

    def rename(self, old: str, new: str) -> str:
        if new == old:
            return old
        unique = new
        while unique in self.taken:
            self._copies[new] = self._copies.get(new, 1) + 1
            unique = f"{new}#{self._copies[new]}"
        self.taken.add(unique)
        return unique


def _splice(text: str, parts: list[Part], changed: list[tuple[Part, str]]) -> str:
    keys: dict[int, _Keys] = defaultdict(_Keys)
    for part in parts:
        if part.key_of is not None:
            keys[part.key_of].taken.add(part.text)
    pieces, done = [], 0
    for part, new in changed:
        if part.key_of is not None:
            new = keys[part.key_of].rename(part.text, new)
        pieces += [text[done : part.start], part.encode(new) if part.encode else new]
        done = part.end
    return "".join([*pieces, text[done:]])
