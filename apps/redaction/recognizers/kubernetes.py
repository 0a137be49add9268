"""The values of a Kubernetes Secret in YAML, whatever their keys are called."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from apps.redaction.detect.labels import PASSWORD
from apps.redaction.spans import Span

_KIND = re.compile(r"""kind: ["']?Secret\b""")
_LINE = re.compile(
    r"(?m)^(?:---|\0|(?P<indent> *+(?P<item>- )?)(?:(?P<key>[\w./-]++):(?: ++|\r?$))?(?P<value>[^\r\n\0]*+))"
)
_DATA_KEYS = ("data", "stringData")


@dataclass
class _Mapping:
    indent: int
    key: str = ""
    is_secret: bool = False
    values: list[tuple[int, int]] = field(default_factory=list)


def find(text: str) -> Iterator[Span]:
    if _KIND.search(text):
        for mapping in _mappings(text):
            for extent in mapping.values if mapping.is_secret else ():
                yield from PASSWORD.in_value(text, *extent)


def _mappings(text: str) -> Iterator[_Mapping]:
    """Each mapping once it ends, since kubectl prints `data` before `kind`."""
    stack: list[_Mapping] = []
    for line in _LINE.finditer(text):
        if line["indent"] is not None and (not line[0].strip() or line[0].lstrip().startswith("#")):
            continue
        indent = -1 if line["indent"] is None else len(line["indent"])
        while stack and (
            stack[-1].indent > indent or (stack[-1].indent == indent and _starts_another(line, stack[-1]))
        ):
            yield stack.pop()
        if stack and stack[-1].indent < indent and stack[-1].key in _DATA_KEYS:
            stack[-1].values.append(_unquoted(line))
        elif line["key"]:
            if not stack or stack[-1].indent < indent:
                stack.append(_Mapping(indent))
            stack[-1].key = line["key"]
            stack[-1].is_secret |= bool(_KIND.match(text, line.start("key")))
    yield from stack


def _starts_another(line: re.Match[str], mapping: _Mapping) -> bool:
    return bool(
        line["item"] or not line["key"] or (line["key"] == "apiVersion" and mapping.is_secret and mapping.values)
    )


def _unquoted(line: re.Match[str]) -> tuple[int, int]:
    start, value = line.start("value"), line["value"].rstrip()
    quotes = len(value) > 1 and value[0] == value[-1] and value[0] in "\"'"
    return start + quotes, start + len(value) - quotes
