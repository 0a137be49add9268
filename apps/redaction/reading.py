"""Text as a person would read it, with a way back to the offsets of the original.

Logs are full of text that was escaped once too often, as in `retry\\nTOKEN` or `mia%40example.com`. Recognisers see it
unescaped, and see each placeholder as one MASK, so that they neither match inside it nor depend on its tag.
"""

import html
import re
from bisect import bisect_right
from urllib.parse import unquote

from apps.redaction.placeholders import PLACEHOLDER

MASK = "\ufffc"
ENCODED_SPACE = "\xa0"  # stands for %20, which separates words but does not end a URL's parameter

_MASKED = re.compile(rf"(?P<mask>{PLACEHOLDER.pattern}|<redacted:[a-z0-9_-]{{1,40}}>)")  # ours and AgentDebugX's
_ESCAPE = re.compile(
    rf"(?=[<\\%&\x1b\xad\u200b-\u200d\u2060\ufeff])(?:{_MASKED.pattern}"
    r"|(?P<windows>(?<=[A-Za-z]:)\\{1,4}(?i:Users)\\{1,4})"  # C:\Users\nina holds no line break
    r"|(?P<invisible>(?:\x1b|\\{1,4}(?:u001b|x1b|033))\[[0-9;]{0,20}m|[\xad\u200b-\u200d\u2060\ufeff])"
    r"|\\{1,8}+(?:(?P<control>[nrt/])|u(?P<code>(?!0000|[dD][89a-fA-F])[0-9a-fA-F]{4}))"
    # %26, %23 and the like stay encoded: decoded, they would end a password early.
    r"|(?P<percent>(?i:%(?:0A|2[02BCF]|3[ADF]|40)|%[CD][0-9A-F]%[89AB][0-9A-F]|%E[0-9A-F](?:%[89AB][0-9A-F]){2}))"
    r"|(?P<entity>&(?:amp|quot|apos|lt|gt|nbsp|#[1-9][0-9]{1,3}|#x[0-9a-fA-F]{2});))"
)
_CONTROLS = {"n": "\n", "r": "\r", "t": "\t", "/": "/"}


class Reading:
    __slots__ = ("_marks", "_shifts", "original", "text", "unescaped")

    def __init__(self, original: str, *, literally: bool = False) -> None:
        self.original = original
        self.unescaped = False
        self._marks, self._shifts = [0], [0]
        self.text = (_MASKED if literally else _ESCAPE).sub(self._unescape, original)

    def locate(self, start: int, end: int) -> tuple[int, int]:
        """Where `text[start:end]` is in the original. An escape is never cut in two."""
        return self._offset(start), self._offset(end)

    def _offset(self, index: int) -> int:
        return index + self._shifts[bisect_right(self._marks, index) - 1]

    def _unescape(self, escape: re.Match[str]) -> str:
        plain = _plain(escape)
        self.unescaped |= plain != MASK
        self._shifts.append(self._shifts[-1] + len(escape[0]) - len(plain))
        self._marks.append(escape.end() - self._shifts[-1])
        return plain


def _plain(escape: re.Match[str]) -> str:
    match escape.lastgroup:
        case "mask":
            return MASK
        case "control":
            return _CONTROLS[escape["control"]]
        case "code":
            return chr(int(escape["code"], 16))
        case "percent":
            return unquote(escape[0]).replace(" ", ENCODED_SPACE)
        case "entity":
            return html.unescape(escape[0])
        case "invisible":
            return ""
    return escape[0]
