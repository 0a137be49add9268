"""Text as a person would read it, with a way back to the offsets of the original.

Logs are full of text that was escaped once too often, as in `retry\\nTOKEN` or `mia%40example.com`. Recognisers see it
unescaped and normalised, and see each placeholder as one MASK, so that they neither match inside it nor depend on its
tag.
"""

import html
import re
from html.entities import html5
from urllib.parse import unquote

from apps.redaction.normalize.offsets import Rewritten
from apps.redaction.normalize.scripts import GAP, normalize
from apps.redaction.placeholders import PLACEHOLDER

MASK = "\ufffc"

_INVISIBLE = "\xad\u061c\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff"
_HEX = "[0-9a-fA-F]"
_SLASH = r"\\{1,8}+"


def _utf8(mark: str) -> str:
    """One character of two to four bytes, each in hex after the mark."""
    more = f"(?:{mark}[89abAB]{_HEX})"
    return f"{mark}(?:[cdCD]{_HEX}{more}|[eE]{_HEX}{more}{{2}}|[fF][0-4]{more}{{3}})"


_MASKED = re.compile(rf"(?P<mask>{PLACEHOLDER.pattern}|<redacted:[a-z0-9_-]{{1,40}}>)")  # ours and AgentDebugX's
_ESCAPE = re.compile(
    rf"(?=[<\\%&\x1b{_INVISIBLE}])(?:{_MASKED.pattern}"
    r"|(?P<windows>(?<=[A-Za-z]:)\\{1,4}(?i:Users)\\{1,4})"  # C:\Users\nina holds no line break
    rf"|(?P<invisible>(?:\x1b|\\{{1,4}}(?:u001b|x1b|033))\[[0-9;]{{0,20}}m|[{_INVISIBLE}])"
    rf"|(?P<bytes>{_utf8(_SLASH + 'x')})"
    rf"|{_SLASH}(?:(?P<control>[nrt/]|f(?![a-z]))"
    rf"|u(?P<pair>[dD][89abAB]{_HEX}{{2}}{_SLASH}u[dD][c-fC-F]{_HEX}{{2}})"
    rf"|(?P<code>u(?!0000|[dD][89a-fA-F]){_HEX}{{4}}|U000[1-3]{_HEX}{{4}}|x[a-fA-F]{_HEX}))"
    # %26, %23 and the like stay encoded: decoded, they would end a password early.
    rf"|(?P<percent>(?i:%(?:0[9AD]|2[02BCF]|3[ADF]|40))|{_utf8('%')})"
    rf"|(?P<entity>&(?:[A-Za-z]{{2,8}}|#[1-9][0-9]{{1,5}}|#[xX]{_HEX}{{2,5}});))"
)
_STARTS_ESCAPE = re.compile(r"[<\\%&\x1b]")
_MAY_ESCAPE_A_LETTER = re.compile(r"\\[uUx]|%[c-fC-F]|&#|&[A-Za-z]{2,8};")
_IS_INVISIBLE = re.compile(f"[{_INVISIBLE}]")
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "f": "\f", "/": "/"}
_ENCODED_SPACE = "\udc20"  # no text holds a surrogate, so this tells %20 from a no-break space until it becomes a GAP


class Reading:
    __slots__ = ("_steps", "decoded", "original", "text", "unescaped")

    def __init__(self, original: str, *, literally: bool = False) -> None:
        self.original = original
        self.unescaped = False
        if original.isascii() and not _STARTS_ESCAPE.search(original):  # most of a run's strings
            self.text = self.decoded = original
            self._steps = []
            return
        decoded = Rewritten(original, _MASKED if literally else _ESCAPE, self._unescape)
        text, steps = normalize(decoded.text.replace(GAP, " ").replace(_ENCODED_SPACE, GAP))
        self.decoded = decoded.text.replace(_ENCODED_SPACE, GAP)  # not yet normalised
        self.text = text
        self._steps = [decoded, *steps]

    def locate(self, start: int, end: int) -> tuple[int, int]:
        """Where `text[start:end]` is in the original. An escape is never cut in two."""
        for step in reversed(self._steps):
            start, end = step.locate(start, end)
        return start, end

    def _unescape(self, escape: re.Match[str]) -> str:
        plain = _plain(escape)
        self.unescaped |= plain != MASK
        return _IS_INVISIBLE.sub("", plain)


def with_letters(text: str) -> str:
    """Decodes only the escapes of characters outside ASCII. A backslash before `n` may be part of a path."""

    def decoded(escape: re.Match[str]) -> str:
        plain = _plain(escape)
        return escape[0] if plain in (MASK, _ENCODED_SPACE) or plain.isascii() or not plain.isprintable() else plain

    return _ESCAPE.sub(decoded, text) if _MAY_ESCAPE_A_LETTER.search(text) else text


def _plain(escape: re.Match[str]) -> str:
    match escape.lastgroup:
        case "mask":
            return MASK
        case "control":
            return _CONTROLS[escape["control"]]
        case "code":
            return chr(int(escape["code"][1:], 16))
        case "pair":
            return bytes.fromhex(escape["pair"][:4] + escape["pair"][-4:]).decode("utf-16-be")
        case "bytes":
            return bytes.fromhex(escape[0].replace("\\", "").replace("x", "")).decode(errors="replace")
        case "percent":
            return unquote(escape[0]).replace(" ", _ENCODED_SPACE)
        case "entity":
            return html.unescape(escape[0]) if "#" in escape[0] else html5.get(escape[0][1:], escape[0])
        case "invisible":
            return ""
    return escape[0]
