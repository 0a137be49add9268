"""A step's text as HTML in which prose, code, JSON and diffs can each be read. The text itself is not changed."""

import json
import re
from collections.abc import Iterator
from itertools import groupby

from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from apps.core.types import Json
from apps.web import marking

FENCE = re.compile(r"\s*```+\s*(\w*)")
OPENS_DIFF = re.compile(r"@@ -\d+(?:,\d+)? \+\d+|diff --git |\*\*\* (?:Begin Patch|Update File)")
IN_DIFF = re.compile(r"[-+ @\\\r\n]|diff |index |\*\*\* |(?:new|deleted) file ")
HEADER = re.compile(r"@@|diff |index |\*\*\* |--- |\+\+\+ |(?:new|deleted) file ")
JSON_KEY = re.compile(r"&quot;[\w .-]{1,80}&quot;(?=: )")


def kinds_of(text: str) -> list[str]:
    """For each line: "", "source", "added", "removed" or "hunk"."""
    return list(_kinds(text.splitlines(keepends=True)))


def html(text: str, kinds: list[str], marks: marking.Marks, *, is_json: bool = False) -> SafeString:
    parts = []
    for kind, lines in groupby(zip(kinds, text.splitlines(keepends=True), strict=False), key=lambda pair: pair[0]):
        marked = marking.html("".join(line for _, line in lines), marks)
        if kind:
            parts.append(format_html('<span class="block {}">{}</span>', kind, marked))
        else:
            parts.append(mark_safe(JSON_KEY.sub(r'<span class="json-key">\g<0></span>', marked)) if is_json else marked)
    return mark_safe("".join(parts))


def with_line_breaks(shown: str, value: Json) -> str:
    """JSON's strings of several lines, such as a file or a traceback, are laid out as they were written."""
    for text in dict.fromkeys(_multiline(value)):
        shown = shown.replace(json.dumps(text, ensure_ascii=False), f'"""\n{text.rstrip()}\n"""')
    return shown


def _multiline(value: Json, budget: int = 50) -> Iterator[str]:
    stack = [value]
    while stack and budget:
        item = stack.pop()
        if isinstance(item, dict | list):
            stack += reversed(item.values() if isinstance(item, dict) else item)
        elif isinstance(item, str) and "\n" in item.strip():
            budget -= 1
            yield item


def _kinds(lines: list[str]) -> Iterator[str]:
    is_fenced = is_diff = False
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if fence := FENCE.fullmatch(line.rstrip()):
            is_fenced = not is_fenced
            is_diff = is_fenced and fence[1] in ("diff", "patch")
            yield "source"
            continue
        opens = OPENS_DIFF.match(line) or (line.startswith("--- ") and following.startswith("+++ "))
        is_diff = bool(opens or (is_diff and (is_fenced or IN_DIFF.match(line))))
        if is_diff:
            yield "hunk" if HEADER.match(line) else {"+": "added", "-": "removed"}.get(line[0], "source")
        else:
            yield "source" if is_fenced else ""
