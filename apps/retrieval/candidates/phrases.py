"""Candidates by phrase. The index gives the incidents that hold its words, and their text says if they are adjacent.

The text is read here and not in SQL, so that a query's words never reach the database.
"""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from django.db.models import Q

from apps.incidents.models import Diagnosis, Incident, Step
from apps.incidents.visibility import audiences
from apps.redaction.normalize.unescape import with_letters
from apps.redaction.placeholders import PLACEHOLDER
from apps.retrieval.features import step_wording, words
from apps.retrieval.features.words import Kind
from apps.retrieval.index import vectors
from apps.retrieval.models import Entry
from apps.retrieval.query.scope import Scope
from apps.retrieval.results.snippets import Snippet, around
from apps.retrieval.scoring.fusion import View

# Of the incidents that hold all the words, the newest. Each must be read, so a phrase of common words is cut short.
MAX_READ = 1000
BATCH = 50

BETWEEN_WORDS = r"(?:<[A-Z_]{2,20}_[0-9a-f]{6}>|\\[nrt]|[\W_])"


@dataclass(frozen=True)
class Holders:
    snippets: dict[int, Snippet]  # by incident, of the first phrase
    is_partial: bool


def find(scope: Scope, phrases: Sequence[str], enough: int) -> Holders:
    """Each phrase has a word that the index holds."""
    patterns = [pattern_of(phrase) for phrase in phrases]
    entries = Entry.objects.filter(_holds_words(phrases[0], scope))
    entries = entries if scope.only is None else entries.filter(incident__in=scope.only)
    for phrase in phrases[1:]:  # one may be in the run and another in a diagnosis
        entries = entries.filter(incident__in=Entry.objects.filter(_holds_words(phrase, scope)).values("incident"))
    candidates = list(entries.order_by("-incident").values_list("incident", flat=True).distinct()[: MAX_READ + 1])
    found: dict[int, Snippet] = {}
    for start in range(0, min(len(candidates), MAX_READ), BATCH):
        if len(found) >= enough:
            return Holders(found, is_partial=True)
        found |= _holding(scope, candidates[start : start + BATCH], patterns)
    return Holders(found, is_partial=len(candidates) > MAX_READ)


def pattern_of(phrase: str) -> re.Pattern[str]:
    """Its words in their order and in any case, whatever punctuation or hidden value lies between them."""
    pieces = _pieces(phrase)
    unspaced = [bool(words.IS_UNSPACED.match(piece)) for piece in pieces]
    gaps = [f"{BETWEEN_WORDS}{'*' if any(pair) else '+'}+" for pair in pairwise(unspaced)]
    before = "" if unspaced[0] else r"(?:(?<![^\W_])|(?<=\\[nrt]))"
    after = "" if unspaced[-1] else r"(?![^\W_])"
    body = "".join(re.escape(piece) + gap for piece, gap in zip(pieces, [*gaps, after], strict=True))
    return re.compile(before + body, re.IGNORECASE)


def _pieces(phrase: str) -> list[str]:
    tokens = words.TOKEN.findall(unicodedata.normalize("NFKC", PLACEHOLDER.sub(" ", with_letters(phrase))))
    return [piece for token in tokens for piece in (token.split("_") if token.isascii() else [token]) if piece]


def _holds_words(phrase: str, scope: Scope) -> Q:
    pieces = [piece for piece in _pieces(phrase) if len(piece) > 1]
    in_runs = [words.term(Kind.WORD, form) for piece in pieces for form in words.whole_forms(piece)]
    in_causes = [words.term(Kind.CAUSE_WORD, stem) for stem in words.stems(" ".join(pieces))]
    wanted = (
        Q(audience=audience, keys__contains=vectors.keys(np.array(terms), audience))
        for audience in audiences(scope.team)
        for terms in filter(None, (in_runs, in_causes))
    )
    return Q(Q(pk__in=[]), *wanted, _connector=Q.OR)


def _holding(scope: Scope, incidents: Collection[int], patterns: list[re.Pattern[str]]) -> dict[int, Snippet]:
    missing = {incident: set(patterns) for incident in incidents}
    snippets = {}
    for incident, view, position, written in _texts(scope, missing):
        text = unicodedata.normalize("NFKC", written)
        for pattern in list(missing[incident]):
            if found := pattern.search(text):
                missing[incident].remove(pattern)
                if pattern is patterns[0]:
                    snippets[incident] = Snippet(view, around(text, found.start()), position)
    return {incident: snippet for incident, snippet in snippets.items() if not missing[incident]}


def _texts(scope: Scope, missing: dict[int, set[re.Pattern[str]]]) -> Iterator[tuple[int, View, int | None, str]]:
    """Of those incidents that still lack a phrase when their turn comes."""
    for diagnosis in Diagnosis.objects.visible_to(scope.team).filter(incident__in=missing).defer("report"):
        if diagnosis.explains:
            yield diagnosis.incident_id, View.CAUSE, diagnosis.position, diagnosis.explanation
    for step in Step.objects.filter(incident__in=missing).order_by("incident", "position").iterator(200):
        if missing[step.incident_id]:
            yield step.incident_id, View.WORDS, step.position, step_wording.told(step.as_event())
    for incident, goal in Incident.objects.filter(pk__in=missing, goal__isnull=False).values_list("pk", "goal"):
        yield incident, View.TASK, None, with_letters(goal or "")
