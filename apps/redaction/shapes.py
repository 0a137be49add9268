"""Shapes of values that both keys and running text can point at."""

import re
from collections.abc import Iterator

from apps.redaction.secrecy import is_stand_in, looks_random
from apps.redaction.spans import Entity, Span

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
DATE = re.compile(
    r"(?:\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.](?:\d{4}|\d{2})|(?:19|20)\d{6}"
    rf"|{_MONTH} {_DAY}(?:,? \d{{4}})?|{_DAY}[ -](?:of )?{_MONTH}(?:,?[ -]\d{{4}})?)(?!\d)"
)
PHONE = re.compile(
    r"(?:\(?\+ ?)?\(?\d{1,15}+(?:(?:\)[ .-]?\(?|[ \xa0.-]?\(|[ \xa0./-])\d{1,10}+){0,7}(?: ?(?:x|ext\.?) ?\d{1,6})?"
)

_COOKIE = re.compile(r"(?<![\w.-])(?P<name>[\w.-]{1,80}+)=\"?(?P<value>[^\s;\"]++)")
_SESSION_COOKIE = re.compile(r"(?i)sess|sid|auth|token|jwt|csrf|xsrf|key|secret|login|remember")


def cookie_values(text: str, start: int, end: int) -> Iterator[Span]:
    """The cookies that could sign someone in. `theme=dark` and `Path=/` stay."""
    for cookie in _COOKIE.finditer(text, start, end):
        value = cookie["value"]
        if looks_random(value) or (_SESSION_COOKIE.search(cookie["name"]) and not is_stand_in(value)):
            yield Span(*cookie.span("value"), Entity.SECRET)
