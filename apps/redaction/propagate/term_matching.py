"""Match the texts that a person named, whatever their case, spacing, Unicode form and escapes.

A term and the text are both read as `normalize/unescape.py` reads them, and then brought into one canonical form.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator

from ahocorasick_rs import AhoCorasick

from apps.redaction.normalize.offsets import Rewritten
from apps.redaction.normalize.scripts import UNSPACED, UNSPACED_PUNCTUATION
from apps.redaction.normalize.unescape import Reading
from apps.redaction.normalize.words import fold
from apps.redaction.spans import Entity, Span

_UNSPACED = f"[{UNSPACED}{UNSPACED_PUNCTUATION}]"
_VARYING = re.compile(
    r"(?=[^!-\[\]-~])(?:"
    rf"(?P<optional>(?<={_UNSPACED})\s++|\s++(?={_UNSPACED}))"  # a line of Chinese may break anywhere
    r"|(?P<space>\s{2,}+|[^\S ])"
    r"|(?P<backslashes>\\++(?P<quote>[\"'])?)"
    rf"|[^\0-\x7f\u4e00-\u9fff][\u0300-\u036f]*+)"
)
_TYPOGRAPHY = str.maketrans("‘’ʼ“”–—ı", "'''\"\"--i")
_MIN_TRIMMED = 5  # `\tom` is a piece of a path, and must not take every `om` with it


class Terms:
    def __init__(self, forms: Iterable[str]) -> None:
        """Each form is canonical."""
        patterns = list(forms)
        self._search = AhoCorasick(patterns) if patterns else None

    def find(self, text: str) -> Iterator[Span]:
        """`text` is that of a reading."""
        if self._search:
            plain = canonical(text)
            for _, start, end in self._search.find_matches_as_indexes(plain.text, overlapping=True):
                yield Span(*plain.locate(start, end), Entity.HIDDEN)


def canonical(text: str) -> Rewritten:
    return Rewritten(fold(text), _VARYING, _unvarying)


def term_key(term: str) -> str:
    """The same for two spellings of a term that match the same text."""
    form = canonical(Reading(term.strip()).text).text
    is_cut_short = form != form.strip() and len(form.strip()) < _MIN_TRIMMED
    return _literal_form(term) if is_cut_short else _trimmed(form)


def forms_of(terms: Iterable[str]) -> set[str]:
    """What looks like an escape in a term may not be one, so each is also taken literally."""
    return {form for term in terms for form in (term_key(term), _literal_form(term)) if form}


def _literal_form(term: str) -> str:
    return _trimmed(canonical(Reading(term, literally=True).text).text)


def _trimmed(form: str) -> str:
    """A last backslash goes too, since before a closing quote it would be read as an escape."""
    return form.lstrip().rstrip(" \\")


def _unvarying(match: re.Match[str]) -> str:
    match match.lastgroup:
        case "optional":
            return ""
        case "space":
            return " "
        case "backslashes":
            return match["quote"] or "\\"
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", match[0]).casefold()).translate(_TYPOGRAPHY)
