"""An attribute's value as the program had it, before it was flattened, encoded or wrapped to be recorded."""

import json
import re
from collections.abc import Iterator, Sequence

from apps.core.json_text import embedded, mend_text
from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose

# OpenInference puts each item of a list under one of these.
ITEM_WRAPPERS = ("message", "message_content", "tool_call", "document")
MAX_KEY_PARTS = 12

# What stands for content that was not captured.
WITHHELD = ("<elided>", "__REDACTED__", "<not specified>")

# Python's text for an object, such as `Event(name='x')` or `content='Hi' role='user'`.
REPR = re.compile(r"(?:[A-Z][\w.]{0,80}\((?:\w{1,80}=|\)$)|[a-z_]{1,80}=['\"\[{]|<[\w.]{1,200} object)")


def first(attributes: JsonObject, names: Sequence[str]) -> Json:
    values = (attributes[name] if name in attributes else _assembled(attributes, name) for name in names)
    return next((unquoted(_tidy(value)) for value in values if value not in (None, "", [], *WITHHELD)), None)


def unquoted(value: Json) -> Json:
    """A text that was written as a JSON string, as often as it was."""
    while isinstance(value, str) and value.startswith('"') and value.endswith('"'):
        try:
            value = mend_text(json.loads(value))
        except ValueError:
            break
    return value


def decoded(value: Json) -> Json:
    return embedded(unquoted(value))


def arguments(given: Json) -> Json:
    """Decorators record a function's call as `args` and `kwargs`."""
    if not isinstance(given, dict) or not given.keys() <= {"args", "kwargs", "sanitize_inputs_outputs"}:
        return given
    by_place, by_name = given.get("args", []), given.get("kwargs", {})
    if not (isinstance(by_place, list) and isinstance(by_name, dict)):
        return given
    if len(by_place) == 1 and not by_name:
        return by_place[0]
    return {"args": by_place, **by_name} if by_place else by_name


def leaves(value: Json) -> Iterator[Json]:
    waiting = [value]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict | list):
            waiting += value.values() if isinstance(value, dict) else value
        elif value not in loose.EMPTY:
            yield value


def is_repr(value: Json) -> bool:
    return isinstance(value, str) and bool(REPR.match(value))


def _assembled(attributes: JsonObject, name: str) -> Json:
    """The value that was flattened into keys such as `name.0.role`."""
    tree: JsonObject = {}
    prefix = f"{name}."
    for key, value in attributes.items():
        if key.startswith(prefix):
            *path, leaf = key[len(prefix) :].split(".", MAX_KEY_PARTS)
            node = tree
            for part in path:
                if not isinstance(node.get(part), Branch):
                    node[part] = Branch()
                node = node[part]
            node.setdefault(leaf, value)
    return Branch(tree) or None


class Branch(dict[str, Json]):
    """A level of an assembled value, as opposed to an object that was an attribute's own value."""


def _tidy(value: Json) -> Json:
    """Numbered keys become lists, and the items lose their wrappers."""
    if isinstance(value, Branch):
        if all(re.fullmatch("[0-9]{1,9}", key) for key in value):
            return _tidy([value[key] for key in sorted(value, key=int)])
        return {key: _tidy(item) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    return [_tidy(_unwrapped(item)) for item in value]


def _unwrapped(item: Json) -> Json:
    if isinstance(item, dict) and any(key.partition(".")[0] in ITEM_WRAPPERS and "." in key for key in item):
        item = _assembled({f".{key}": value for key, value in item.items()}, "")
    if isinstance(item, dict) and len(item) == 1 and isinstance(inner := loose.first(item, *ITEM_WRAPPERS), dict):
        return Branch(inner)
    return item
