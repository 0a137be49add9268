"""Text that is encoded inside other text: the literals of JSON, and the content of data URIs.

Parts are found in place and only a changed part is written back, so spacing, key order and number formats survive.
"""

import base64
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple
from urllib.parse import quote, unquote

from apps.redaction.paths import NAMING_KEYS, Path, descend


class Part(NamedTuple):
    start: int
    end: int
    text: str
    encode: Callable[[str], str] | None = None  # None for the plain text between encoded parts
    path: Path | None = None  # None for a part that stands under the same keys as the whole text
    key_of: int | None = None  # for an object's key, where that object starts


def json_parts(text: str) -> list[Part]:
    """The text cut into JSON literals and the prose around the JSON, or nothing if it holds no JSON."""
    parts: list[Part] = []
    done = position = 0
    while opening := _OPENING.search(text, position):
        literals, position = _read_json(text, opening.start(opening.lastindex or 0))
        if literals:
            parts += [Part(done, opening.start(), text[done : opening.start()]), *literals]
            done = position
        position = max(position, opening.start() + 1)
    return [*parts, Part(done, len(text), text[done:])] if parts else []


def data_uri_parts(text: str) -> list[Part]:
    """The text cut into the content of its data URIs and the rest, or nothing if it holds none."""
    parts: list[Part] = []
    done = 0
    for uri in _DATA_URI.finditer(text):
        if content := _read_data_uri(uri):
            parts += [Part(done, content.start, text[done : content.start]), content]
            done = content.end
    return [*parts, Part(done, len(text), text[done:])] if parts else []


# An object may start anywhere. A list or a string must start the text: elsewhere it is usually code.
_OPENING = re.compile(r'\{(?=\s{0,200}")|\A\s*+(\[|"(?=(?:[^"\\]|\\.)*+"\s*+\Z))')
_TOKEN = re.compile(
    r'[\s,]*+(?:(?P<string>"(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+")(?P<key>\s*+:)?'
    r"|(?P<number>-?[0-9]++(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?)(?=\s*+[,}\]])"
    r"|(?P<open>[{\[])|(?P<close>[}\]])|true|false|null|NaN|-?Infinity)"
)
_NUL_OR_SURROGATE = re.compile("[\0\ud800-\udfff]")
_DATA_URI = re.compile(
    r"(?i:data:(?P<type>[\w.+-]{1,40}/[\w.+-]{1,80})?(?P<parameters>(?:; ?[\w-]{1,40}(?:=[\w.-]{1,80})?){0,6}),)"
    r"(?:(?i:(?<=;base64,))(?P<base64>(?:[A-Za-z0-9+/_-]|%2[BbFf])++(?:=|%3[Dd]){0,2})|(?P<percent>[^\s\"<>\\]++))"
)


@dataclass
class _Container:
    start: int
    path: Path
    value_path: Path
    key: str = ""
    name: str = ""


def _read_json(text: str, position: int) -> tuple[list[Part], int]:
    """The literals of the value that starts here, or none if it breaks off, and where reading stopped."""
    literals: list[Part] = []
    stack = [_Container(position, (), ())]
    while token := _TOKEN.match(text, position):
        position, inside = token.end(), stack[-1]
        if token["string"]:
            start, end = token.span("string")
            value = _printable(json.loads(token["string"])) if "\\" in token["string"] else text[start + 1 : end - 1]
            encode = partial(json.dumps, ensure_ascii=token["string"].isascii())
            if token["key"]:
                inside.key, inside.value_path = value, descend(inside.path, value, inside.name)
                literals.append(Part(start, end, value, encode, (), inside.start))
            else:
                inside.name = value if inside.key in NAMING_KEYS else inside.name
                literals.append(Part(start, end, value, encode, inside.value_path or None))
        elif token["number"]:
            literals.append(Part(*token.span("number"), token["number"], json.dumps, inside.value_path or None))
        elif token["open"]:
            stack.append(_Container(position, inside.value_path, inside.value_path))
        elif token["close"]:
            stack.pop()
        if len(stack) <= 1:
            return literals, position
    return [], position


def _read_data_uri(uri: re.Match[str]) -> Part | None:
    if uri["percent"]:
        content = _printable(unquote(uri["percent"]))
        return Part(*uri.span("percent"), content, partial(quote, safe="")) if "%" in uri["percent"] else None
    digits = unquote(uri["base64"]).rstrip("=")
    data = base64.urlsafe_b64decode(digits[: -1 if len(digits) % 4 == 1 else None] + "==")  # logs cut URIs short
    charsets = ["utf-16"] if data[:2] in (b"\xff\xfe", b"\xfe\xff") else ["utf-8"]
    if (uri["type"] or "text/").lower().startswith(("text/", "application/json", "application/xml")):
        charsets.append("latin-1")  # reads any bytes
    for charset in charsets:
        try:
            return Part(*uri.span("base64"), _printable(data.decode(charset)), partial(_to_base64, charset))
        except UnicodeDecodeError:
            continue
    return None


def _to_base64(charset: str, text: str) -> str:
    return base64.b64encode(text.encode(charset, "replace")).decode()


def _printable(text: str) -> str:
    """Decoding can bring back what ingest removed from the outer text."""
    return _NUL_OR_SURROGATE.sub("\ufffd", text)
