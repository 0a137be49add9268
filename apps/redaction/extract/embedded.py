"""Text that is encoded inside other text: the literals of JSON, and the content of data URIs.

Parts are found in place and only a changed part is written back, so spacing, key order and number formats survive.
"""

import base64
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple
from urllib.parse import quote, unquote

from apps.core import binary, charsets
from apps.redaction.extract.key_paths import NO_PATH, Path
from apps.redaction.extract.siblings import item_paths, member_paths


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
    content: dict[str, object] | list[object]  # as `json.loads` would give it, except that numbers stay text
    key: str = ""
    # Each value's key, and the container that it is or the index of its literal.
    children: list[tuple[str, "_Container | int | None"]] = field(default_factory=list)

    def add(self, value: object, child: "_Container | int | None") -> None:
        if isinstance(self.content, dict):
            self.content[self.key] = value
        else:
            self.content.append(value)
        self.children.append((self.key, child))

    def paths(self, path: Path) -> list[Path]:
        if isinstance(self.content, list):
            return item_paths(path, self.content)
        by_key = member_paths(path, self.content)
        return [by_key[key] for key, _ in self.children]


def _read_json(text: str, position: int) -> tuple[list[Part], int]:
    """The literals of the value that starts here, or none if it breaks off, and where reading stopped."""
    literals: list[Part] = []
    stack = [root := _Container(position, [])]
    while token := _TOKEN.match(text, position):
        position, inside = token.end(), stack[-1]
        if token["string"]:
            start, end = token.span("string")
            value = _printable(json.loads(token["string"])) if "\\" in token["string"] else text[start + 1 : end - 1]
            encode = partial(json.dumps, ensure_ascii=token["string"].isascii())
            if token["key"]:
                inside.key = value
                literals.append(Part(start, end, value, encode, NO_PATH, inside.start))
            else:
                inside.add(value, len(literals))
                literals.append(Part(start, end, value, encode))
        elif token["number"]:
            inside.add(token["number"], len(literals))
            literals.append(Part(*token.span("number"), token["number"], json.dumps))
        elif token["open"]:
            stack.append(opened := _Container(position, {} if token["open"] == "{" else []))
            inside.add(opened.content, opened)
        elif token["close"]:
            stack.pop()
        else:
            inside.add(None, None)
        if len(stack) <= 1:
            return _with_paths(root, literals), position
    return [], position


def _with_paths(root: _Container, literals: list[Part]) -> list[Part]:
    """Paths come last, since what names a value may stand after it."""
    pending = [(root, NO_PATH)]
    while pending:
        container, above = pending.pop()
        for (_, child), path in zip(container.children, container.paths(above), strict=True):
            if isinstance(child, _Container):
                pending.append((child, path))
            elif child is not None and path != NO_PATH:
                literals[child] = literals[child]._replace(path=path)
    return literals


def _read_data_uri(uri: re.Match[str]) -> Part | None:
    if uri["percent"]:
        content = _printable(unquote(uri["percent"]))
        return Part(*uri.span("percent"), content, partial(quote, safe="")) if "%" in uri["percent"] else None
    is_text = (uri["type"] or "text/").lower().startswith(("text/", "application/json", "application/xml"))
    encodings = (*charsets.UNICODE, "latin_1") if is_text else charsets.UNICODE  # Latin-1 reads any bytes
    found = charsets.decode(binary.from_base64(unquote(uri["base64"])), *encodings)
    return Part(*uri.span("base64"), _printable(str(found)), partial(_to_base64, found.encoding)) if found else None


def _to_base64(charset: str, text: str) -> str:
    return base64.b64encode(text.encode(charset, "replace")).decode()


def _printable(text: str) -> str:
    """Decoding can bring back what ingest removed from the outer text."""
    return _NUL_OR_SURROGATE.sub("\ufffd", text)
