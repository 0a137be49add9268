"""Python's repr of a value, as pandas writes it into a cell, back to JSON.

`ast.literal_eval` would not do: it knows no `UUID(...)`, `nan` or NumPy's lists without commas, takes hundreds of times
the text's size in memory, and prints warnings that quote it.
"""

import math
import re
from dataclasses import dataclass, field

from apps.core import limits
from apps.core.json_text import mend_text
from apps.core.text import as_text
from apps.core.types import Json, JsonObject

TOKEN = re.compile(
    r"""[\s,]*+(?:
        b?(?P<text>'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+")
        | (?P<number>-?\d++(?:\.\d*+)?(?:e[-+]?\d++)?)
        | (?P<open>[\[{]|[\w.]*+\()
        | (?P<close>[\]})])
        | (?P<colon>:)
        | (?P<keyword>\w++)=
        | (?P<name>-?[\w.]++|<[^<>]*+>)
    )""",
    re.VERBOSE | re.ASCII,
)
CLASS = re.compile(r"\w++\(")
CLOSERS = {"[": "]", "{": "}", "(": ")"}
CONSTANTS = {"True": True, "False": False, **dict.fromkeys(("None", "nan", "NaT", "<NA>"))}
BAD_ESCAPE = re.compile(r"\\[^nrtxuU'\"]")


@dataclass
class Group:
    opener: str
    items: list[Json] = field(default_factory=list)
    keywords: dict[int, str] = field(default_factory=dict)  # by the position of their value
    colons: int = 0


def parsed(text: str) -> Json:
    """The object or list that the text spells out. Any other text comes back as it is."""
    try:
        return _parse(text.strip()) if text.lstrip()[:1] in ("[", "{") else text
    except ValueError:
        return text


def fields(text: str, class_key: str | None = None) -> JsonObject:
    """Of `Class(a=1, b=2)`, or of `a=1 b=2` as Pydantic prints it. Each class's name is kept under `class_key`."""
    try:
        found = _parse(text if CLASS.match(text) else f"_({text})", class_key)
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def _parse(text: str, class_key: str | None = None) -> Json:
    groups, position = [Group("")], 0
    while not groups[0].items:
        if not (token := TOKEN.match(text, position)) or len(groups) > limits.MAX_NESTING // 2:
            raise ValueError
        group, position, written = groups[-1], token.end(), token[token.lastgroup or 0]
        match token.lastgroup:
            case "open":
                groups.append(Group(written))
            case "close" if written == CLOSERS[group.opener[-1]]:
                groups.pop()
                groups[-1].items.append(_value(group, class_key))
            case "colon" if group.opener == "{":
                group.colons += 1
            case "keyword" if group.opener.endswith("("):
                group.keywords[len(group.items)] = written
            case "text" | "number":
                group.items.append(_text(written[1:-1]) if token["text"] else _number(written))
            case "name" if written in CONSTANTS or written[0] == "<" or group.opener[:-1] or group.colons:
                group.items.append(CONSTANTS.get(written, written))
            case _:
                raise ValueError
    if position < len(text):
        raise ValueError
    return groups[0].items[0]


def _text(quoted: str) -> str:
    if "\\" in quoted:
        if BAD_ESCAPE.search(quoted.replace("\\\\", "")):
            raise ValueError
        quoted = quoted.encode("latin-1", "backslashreplace").decode("unicode_escape")
    return mend_text(quoted)


def _number(written: str) -> Json:
    if written.lstrip("-").isdecimal():
        return int(written)
    return number if math.isfinite(number := float(written)) else written


def _value(group: Group, class_key: str | None) -> Json:
    items = group.items
    if group.opener == "{" and (group.colons or not items):
        if len(items) != 2 * group.colons:
            raise ValueError
        return {as_text(key): value for key, value in zip(items[::2], items[1::2], strict=True)}
    if len(group.opener) == 1:
        return items
    given = [item for position, item in enumerate(items) if position not in group.keywords]
    if group.opener == "datetime.datetime(":
        return "{}-{:0>2}-{:0>2}T{:0>2}:{:0>2}:{:0>2}.{:0>6}".format(*map(str, [*given, *[0] * 7]))
    if not given:  # a data class
        named = {group.keywords[position]: item for position, item in enumerate(items)}
        return named | {class_key: group.opener[:-1]} if class_key else named
    return given[0] if len(given) == 1 else given  # UUID('…'), Decimal('…'), array([…], dtype=object)
