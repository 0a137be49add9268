"""Bytes to JSON, for files as people really save them. What comes out can be stored in Postgres."""

import codecs
import json
import math
import re
from collections.abc import Callable, Iterator

from apps.core import charsets, limits
from apps.core.errors import TooLarge, Unreadable
from apps.core.types import Json

UNSTORABLE = re.compile("[\0\ud800-\udfff]")
ESCAPED_UNSTORABLE = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")
CONTAINERS = (dict, list)
BETWEEN_DOCUMENTS = re.compile(r"[\s\ufeff]*")  # files joined with `cat` keep their byte order marks
WHOLE_LINE = re.compile(r"\ufeff?(?:\{.*\}|\[.*\])\s*")
OPENS_CONTAINER = re.compile(r"\s*[\[{]")
NOT_UNICODE = "A file is not valid Unicode, so it was read as Windows-1252. If it is damaged UTF-8, letters are wrong."

Warn = Callable[[str], None] | None


def _number(written: str) -> float | str:
    """What Postgres cannot store becomes the text "NaN", "Infinity" or "-Infinity"."""
    number = float(written)
    return number if math.isfinite(number) else json.dumps(number)


# Not strict: a line break or a tab typed into a string has only one meaning.
_decoder = json.JSONDecoder(strict=False, parse_float=_number, parse_constant=_number)


def decode(data: bytes, name: str, warn: Warn = None) -> str:
    # JSON starts in ASCII, so its zero bytes tell UTF-16 and UTF-32 even without a byte order mark.
    found = charsets.decode(data, json.detect_encoding(data).removesuffix("-sig"), charsets.WINDOWS)
    if found is None or (found.encoding == charsets.WINDOWS and b"\0" in data):
        raise Unreadable(f"{name} is not UTF-8 text, nor UTF-16, UTF-32 or Windows-1252: it is binary, or damaged.")
    if found.encoding == charsets.WINDOWS:
        if warn and not data.startswith(codecs.BOM_UTF8):
            warn(NOT_UNICODE)
        elif not data.decode(errors="ignore").isascii():  # partly UTF-8, and it would be misread in silence
            raise Unreadable(f"{name} is damaged UTF-8: some of its bytes are invalid.")
    return str(found)


def documents(data: bytes, name: str, warn: Warn = None) -> Iterator[tuple[int, Json]]:
    """Each JSON document in a file, with the line it starts on. JSON Lines has many."""
    return _documents(_bounded_text(data, name, warn), name)


def documents_or_faults(data: bytes, name: str, warn: Warn) -> list[tuple[int, Json | Unreadable]]:
    """Like `documents`, but in JSON Lines a broken line spoils only itself, and its refusal stands in its place."""
    text = _bounded_text(data, name, warn)
    try:
        return list(_documents(text, name))
    except Unreadable:
        lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if _skip(line, 0) < len(line)]
        if not lines or 2 * sum(bool(WHOLE_LINE.fullmatch(line)) for _, line in lines) < len(lines):
            raise
        found = [(number, _line_or_fault(line, number, name)) for number, line in lines]
        if all(isinstance(value, Unreadable) for _, value in found):
            raise
        return found


def embedded(value: Json) -> Json:
    """The object or list that a string spells out. Anything else comes back as it is."""
    if not isinstance(value, str) or not OPENS_CONTAINER.match(value):
        return value
    try:
        # The rest of the nesting is left for what it is stored in.
        return _storable(_decoder.decode(value), value, limits.MAX_NESTING // 2)
    except (ValueError, RecursionError):
        return value


def _bounded_text(data: bytes, name: str, warn: Warn) -> str:
    text = decode(data, name, warn)
    if text.count("{") + text.count("[") > limits.MAX_JSON_OBJECTS:
        raise TooLarge(f"{name} has more objects and lists than the limit of {limits.MAX_JSON_OBJECTS:,}.")
    return text


def _line_or_fault(line: str, number: int, name: str) -> Json | Unreadable:
    try:
        [(_, value), *others] = _documents(line, name, number)
    except Unreadable as fault:
        return fault
    return [value, *(other for _, other in others)] if others else value


def _documents(text: str, name: str, first_line: int = 1) -> Iterator[tuple[int, Json]]:
    line, counted, offset = first_line, 0, _skip(text, 0)
    if offset == len(text):
        raise Unreadable(f"{name} is empty.")
    while offset < len(text):
        line, counted = line + text.count("\n", counted, offset), offset
        try:
            value, offset = _decoder.raw_decode(text, offset)
            value = _storable(value, text[counted:offset], limits.MAX_NESTING)
        except json.JSONDecodeError as error:
            cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
            place = f"line {first_line + error.lineno - 1}, column {error.colno}"
            raise Unreadable(f"{name} is not valid JSON: {cause} at {place}.") from None
        except RecursionError:
            raise TooLarge(f"{name} nests deeper than the limit of {limits.MAX_NESTING} levels.") from None
        except ValueError:
            raise Unreadable(f"{name} holds a number too long to read, in the value from line {line}.") from None
        yield line, value
        offset = _skip(text, offset)


def parse(data: bytes, name: str, warn: Warn = None) -> Json:
    found = documents(data, name, warn)
    _, value = next(found)
    if second := next(found, None):
        raise Unreadable(f"{name} must hold one JSON value, but another starts on line {second[0]}.")
    return value


def mend_text(text: str) -> str:
    """Postgres refuses NUL and half an emoji. Halves that belong together are joined."""
    if not _is_unstorable(text):
        return text
    return text.replace("\0", "␀").encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _skip(text: str, offset: int) -> int:
    gap = BETWEEN_DOCUMENTS.match(text, offset)
    return gap.end() if gap else offset


def _is_unstorable(text: str) -> bool:
    return "\0" in text or (not text.isascii() and bool(UNSTORABLE.search(text)))


def _storable(value: Json, written: str, levels: int) -> Json:
    """Its text tells whether anything needs mending, in a fraction of the time of a walk."""
    level = [value] if written.count("{") + written.count("[") > levels and isinstance(value, CONTAINERS) else []
    for _ in range(levels if level else 0):
        items = (item for holder in level for item in (holder.values() if type(holder) is dict else holder))
        level = [item for item in items if type(item) in CONTAINERS]
    if level:
        raise RecursionError
    return _mend(value) if ESCAPED_UNSTORABLE.search(written) or _is_unstorable(written) else value


def _mend(value: Json) -> Json:
    if isinstance(value, str):
        return mend_text(value)
    if isinstance(value, list):
        return [*map(_mend, value)]
    if not isinstance(value, dict):
        return value
    mended = {}
    for number, (key, item) in enumerate(value.items()):
        new_key = mend_text(key)
        if new_key is not key and (new_key in value or new_key in mended):
            new_key = f"{new_key} ({number})"
        mended[new_key] = _mend(item)
    return mended
