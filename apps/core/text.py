"""Small helpers for showing JSON values as text."""

import json
import unicodedata
from collections.abc import Sequence

from apps.core.types import Json

INVISIBLE = {"Cc", "Cf", "Cs", "Co", "Cn", "Zl", "Zp"}


def as_text(value: Json, indent: int | None = None) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=indent)


def one_line(text: str, length: int) -> str:
    """At most `length` characters, cut between words where there are any."""
    line = " ".join(text.lstrip()[: length * 8].split())
    if len(line) <= length:
        return line
    cut = line[: length - 1]
    return (cut.rsplit(" ", 1)[0] if " " in cut[length // 2 :] else cut) + "…"


def common_start(one: Sequence[object], other: Sequence[object]) -> int:
    """Its length."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(one), len(other)))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quoted(value: Json, delimiters: str = "<`") -> str:
    """One line of JSON for a prompt. It cannot close the tags or fences around it, and hides nothing from a person."""
    text = json.dumps(value, ensure_ascii=False)
    unsafe = {c: _escaped(c) for c in set(text) if c in delimiters or unicodedata.category(c) in INVISIBLE}
    return text.translate(str.maketrans(unsafe))


def _escaped(character: str) -> str:
    return f"\\u{ord(character):04x}" if character.isascii() else json.dumps(character)[1:-1]


def readable(value: Json, width: int = 100, indent: str = "") -> str:
    """Like `as_text`, on several lines, but whatever fits on one line stays there."""
    flat = as_text(value) if not indent else json.dumps(value, ensure_ascii=False)
    if not isinstance(value, list | dict) or len(flat) <= width - len(indent):
        return flat
    inner = f"{indent}  "
    if isinstance(value, list):
        return "[\n" + ",\n".join(f"{inner}{readable(item, width, inner)}" for item in value) + f"\n{indent}]"
    pairs = (
        f"{inner}{json.dumps(key, ensure_ascii=False)}: {readable(item, width, inner)}" for key, item in value.items()
    )
    return "{\n" + ",\n".join(pairs) + f"\n{indent}}}"


def share(value: float) -> str:
    """With the digits that it takes not to round a rare thing to never, or a common one to always."""
    rarer = min(value, 1 - value)
    if 0 < round(rarer, 9) < 0.0001:
        return "<0.01%" if value < 0.5 else ">99.99%"
    digits = 2 if rarer < 0.01 else 1
    return f"{100 * value:.{digits}f}".rstrip("0").rstrip(".") + "%"
