"""Shapes of values that both keys and running text can point at."""

import re
from collections.abc import Iterator

from apps.redaction.detect.credential_checks import is_stand_in, looks_random
from apps.redaction.normalize.scripts import UNSPACED, UNSPACED_PUNCTUATION
from apps.redaction.spans import Entity, Regions, Span

_MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
DATE = re.compile(
    r"(?:\d{4}[-/.]\d{1,2}[-/.]\d{1,2}|\d{1,2}[-/.]\d{1,2}[-/.](?:\d{4}|\d{2})|(?:19|20)\d{6}"
    rf"|{_MONTH} {_DAY}(?:,? \d{{4}})?|{_DAY}[ -](?:of )?{_MONTH}(?:,?[ -]\d{{4}})?)(?!\d)"
)
EXPIRY = re.compile(
    rf"(?:(?:0?[1-9]|1[0-2]) ?[/.-] ?(?:20)?[1-4]\d|20[1-4]\d[/-][01]\d|{_MONTH},? 20[1-4]\d|(?:0[1-9]|1[0-2])[2-4]\d"
    r"|20[1-4]\d\xa0年\xa0[01]?\d)(?!\d|[/.-]\d)"
)
PHONE = re.compile(
    r"(?:\(?\+ ?)?\(?\d{1,15}+(?:(?:\)[ .-]?\(?|[ \xa0.-]?\(|[ \xa0./-])\d{1,10}+){0,7}(?: ?(?:x|ext\.?) ?\d{1,6})?"
)
CAPITALISED = re.compile(r"(?:[^\W\d_a-z][\w'’-]{0,40}+(?: (?=[^\W\d_a-z]))?){1,4}|[a-z]{2,30}+(?=[&\n]|\Z)")
ID = re.compile(r"(?i:[a-z]{0,6}[ -]?\d[a-z0-9]{0,20})(?:[ ./-][A-Z]?\d[A-Z0-9]{0,20}){0,7}(?: [A-D]\b)?")
POSTCODE = re.compile(r"[A-Z]{0,2}-?\d[A-Z\d]{1,6}(?:[ -](?:\d[A-Z\d]{1,3}|[A-Z]{2}))?\b")
STREET = re.compile(
    r"(?=[^\n\0]{0,60}\d)[^\W_a-z]"
    rf"(?:(?![,.]? \w+:|(?<=[a-z]{{4}})\. |,[{UNSPACED}])[^\n\0\"|;<>{{}}()={UNSPACED_PUNCTUATION}]){{4,160}}"
)
COOKIES = re.compile(r"""(?:[\w.%-]{1,4096}+(?:=(?:"[^"\s]{0,4096}"|[^\s\0;"'\\]{0,4096}+))?(?:; ?|(?!\w))){1,64}""")

_UUID = re.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_NUMBERED = {Entity.PHONE, Entity.CARD, Entity.IBAN, Entity.NATIONAL_ID, Entity.BIRTH_DATE, Entity.ADDRESS}
_COOKIE = re.compile(r"(?<![\w.-])(?P<name>[\w.-]{1,80}+)=\"?(?P<value>[^\s;\"]++)")
SESSION_COOKIE = re.compile(r"(?i)sess|sid|auth|token|jwt|csrf|xsrf|key|secret|login|remember")


def outside_uuids(text: str, spans: list[Span]) -> list[Span]:
    """The digits of a UUID can pass for a phone number or a card, and are neither."""
    if not any(span.entity in _NUMBERED for span in spans):
        return spans
    uuids = Regions(Span(*uuid.span(), Entity.HIDDEN) for uuid in _UUID.finditer(text))
    return [
        span for span in spans if span.entity not in _NUMBERED or not uuids.cover(span._replace(end=span.start + 1))
    ]


def cookie_values(text: str, start: int, end: int) -> Iterator[Span]:
    """The cookies that could sign someone in. `theme=dark` and `Path=/` stay."""
    for cookie in _COOKIE.finditer(text, start, end):
        value = cookie["value"]
        if looks_random(value) or (SESSION_COOKIE.search(cookie["name"]) and not is_stand_in(value)):
            yield Span(*cookie.span("value"), Entity.SECRET)
