"""Users' text as HTML: escaped, with placeholders as chips and chosen passages highlighted."""

import re
from collections.abc import Iterable

from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from apps.redaction.placeholders import PLACEHOLDER
from apps.retrieval.features import words

MAX_PASSAGES = 30
PASSAGE_LENGTH = 600
SHORT_WORD = 3

NAME = re.compile(r"`([^`\n]+)`")

Marks = re.Pattern[str] | None


def of_quotes(quotes: Iterable[str]) -> Marks:
    """A quote matches however its white space was wrapped."""
    passages = (quote[:PASSAGE_LENGTH].removesuffix("…").split() for quote in quotes)
    return _any_of(r"\s+".join(map(re.escape, passage)) for passage in passages if passage)


def of_query(query: str) -> Marks:
    """Its last words, where a traceback has its message. Each also matches with another ending."""
    said = [
        token for token in words.tokens(query) if len(token) > SHORT_WORD or not token.isalpha() or not token.isascii()
    ]
    return _any_of(
        rf"(?<![^\W_]){re.escape(words.ENDING.sub('', token[:80]))}[^\W_]{{0,4}}(?![^\W_])"
        for token in reversed(said)
        if len(token) > 1
    )


def html(text: str, marks: Marks = None) -> SafeString:
    parts, end = [], 0
    for match in marks.finditer(text) if marks else ():
        if not any(
            p.start() < match.start() < p.end()
            for p in PLACEHOLDER.finditer(text, max(0, match.start() - 30), match.start() + 30)
        ):
            parts += [_with_chips(text[end : match.start()]), format_html("<mark>{}</mark>", _with_chips(match[0]))]
            end = match.end()
    return mark_safe("".join([*parts, _with_chips(text[end:])]))


def with_names(text: str) -> SafeString:
    """The hub's titles and sentences put backticks around names."""
    parts = map(_with_chips, NAME.split(text))
    return mark_safe("".join(format_html("<code>{}</code>", part) if n % 2 else part for n, part in enumerate(parts)))


def _any_of(patterns: Iterable[str]) -> Marks:
    chosen = sorted(list(dict.fromkeys(patterns))[:MAX_PASSAGES], key=len, reverse=True)
    return re.compile("|".join(chosen), re.IGNORECASE) if chosen else None


def _with_chips(text: str) -> SafeString:
    parts, end = [], 0
    for match in PLACEHOLDER.finditer(text):
        parts += [escape(text[end : match.start()]), format_html('<span class="hidden-value">{}</span>', match[0])]
        end = match.end()
    return mark_safe("".join([*parts, escape(text[end:])]))
