"""The values in a run: as JSON, as text and as numbers."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from errorhub_client.shapes import Json

PATTERN_CHARACTERS = 500_000  # that one rule reads of a run
QUOTED_LENGTH = 80

HIDDEN = "HIDDEN|EMAIL|CARD|IBAN|SECRET|NATIONAL_ID|IP|BIRTH_DATE|PHONE|ADDRESS|PERSON|USERNAME|CUSTOM"
PLACEHOLDER = re.compile(rf"<(?:{HIDDEN})_[0-9a-f]{{6}}>")
AMOUNT = re.compile(r"\s*[$€£¥]?\s*(-?\d{1,3}(?:,\d{3})+(?:\.\d+)?|-?\d*\.?\d+(?:[eE][-+]?\d+)?)\s*%?\s*")
SURROGATE = re.compile("[\ud800-\udfff]")


class Value(NamedTuple):
    position: int
    value: Json


# A step that a rule is about, and how it breaks the rule. None means that it keeps it.
Verdicts = Iterator[tuple[int, str | None]]


def as_text(value: Json) -> str:
    """Without half an emoji, which RE2 and terminals refuse."""
    if value is None:
        return ""
    return SURROGATE.sub("\ufffd", value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def embedded(value: Json) -> Json:
    """The object or list that a string spells out. Anything else comes back as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return json.loads(value, strict=False, parse_constant=str)
        except (ValueError, RecursionError):
            pass
    return value


def values_in(whole: Value | None, field: str | None) -> Iterator[Value]:
    """A list stands for each of its items, unless the path has an index there, and `*` for each key of an object."""
    if whole and not field:
        yield whole
    elif whole and field:
        stack = [(whole.value, field.split("."))]
        while stack:
            value, path = stack.pop()
            if isinstance(value := embedded(value), list):
                if path and path[0].isdecimal():
                    value, path = value[int(path[0]) :][:1], path[1:]
                stack += [(item, path) for item in reversed(value)]
            elif path and isinstance(value, dict):
                items = value.values() if path[0] == "*" else [value.get(path[0])]
                stack += [(item, path[1:]) for item in reversed(items)]
            elif not path and value is not None:
                yield Value(whole.position, value)


def fitting(values: Iterable[Value]) -> Iterator[tuple[int, str]]:
    """As text, without those for which a pattern has no room left."""
    room = PATTERN_CHARACTERS
    for position, value in values:
        if len(text := as_text(value)) <= room:
            room -= len(text)
            yield position, text


def amount(text: str) -> float | None:
    found = AMOUNT.fullmatch(text) if len(text) <= QUOTED_LENGTH else None
    return float(found[1].replace(",", "")) if found else None


def masked(text: str) -> str:
    """A case's input may hold placeholders, whose letters and digits are not the agent's."""
    return PLACEHOLDER.sub("\ufffd", text)


def quoted(text: str) -> str:
    line = " ".join(text.lstrip()[: QUOTED_LENGTH * 8].split())
    if len(line) > QUOTED_LENGTH:
        cut = line[: QUOTED_LENGTH - 1]
        line = (cut.rsplit(" ", 1)[0] if " " in cut[QUOTED_LENGTH // 2 :] else cut) + "…"
    return f"“{line}”"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
