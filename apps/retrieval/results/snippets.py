"""The piece of each result that shows why it matched."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from django.db.models import Q, QuerySet

from apps.core import prepared
from apps.core.text import one_line
from apps.fixes.overview import Overview
from apps.incidents.models import Step
from apps.incidents.shapes import Event
from apps.retrieval.features import run_views, step_wording, words
from apps.retrieval.features.words import Kind
from apps.retrieval.index import vectors
from apps.retrieval.models import Entry
from apps.retrieval.query.parsing import Query, RunQuery, TextQuery, Weights
from apps.retrieval.scoring.fusion import View

LENGTH = 240
LEAD_IN = 60
SHOWN_FEATURES = 4

# The search for a word's place stops here, so that one huge step cannot slow every query that finds it.
MAX_SEARCHED_WORDS = 20


@dataclass(frozen=True)
class Snippet:
    view: View
    text: str
    position: int | None = None  # of the step that it is from


@dataclass(frozen=True)
class Subject:
    seen: Overview
    view: View
    diagnosis: int | None


def for_results(subjects: Sequence[Subject], query: Query) -> list[Snippet]:
    """Two queries at most, however many results there are."""
    from_runs = [subject.seen.incident.pk for subject in subjects if subject.view != View.CAUSE]
    entries = {entry.incident_id: entry for entry in _run_entries(from_runs)}
    places = {
        pk: _position(subject, entries[pk], query)
        for subject in subjects
        if subject.view in (View.ERROR, View.WORDS, View.SYMPTOM) and (pk := subject.seen.incident.pk) in entries
    }
    wanted = Q(*(Q(incident=pk, position=at) for pk, at in places.items()), _connector=Q.OR)
    steps = {step.incident_id: step for step in Step.objects.filter(wanted).order_by()} if places else {}
    return [
        _snippet(subject, query, entries.get(subject.seen.incident.pk), steps.get(subject.seen.incident.pk))
        for subject in subjects
    ]


@prepared.query
def _run_entries(incidents: Collection[int]) -> QuerySet[Entry]:
    return Entry.objects.filter(incident__in=incidents, is_cause=False).defer("words", "keys")


def _snippet(subject: Subject, query: Query, entry: Entry | None, step: Step | None) -> Snippet:
    view, incident = subject.view, subject.seen.incident
    if diagnosis := next((d for d in subject.seen.diagnoses if view == View.CAUSE and d.pk == subject.diagnosis), None):
        return Snippet(view, one_line(diagnosis.explanation, LENGTH), diagnosis.position)
    if step:
        return Snippet(view, _from_step(step.as_event(), query, view), step.position)
    if entry and view == View.BEHAVIOUR and isinstance(query, RunQuery):
        theirs = set(entry.behaviour.indices())
        shared = [name for name in query.views.behaviour if words.term(Kind.BEHAVIOUR, name) in theirs]
        return Snippet(view, one_line(f"In both runs: {'; '.join(shared[:SHOWN_FEATURES])}.", LENGTH) if shared else "")
    return Snippet(view, one_line(incident.goal or incident.title, LENGTH))


def _weights(query: Query, view: View) -> Weights:
    if view == View.WORDS:
        return query.words
    return query.error_lines | (query.error_words if isinstance(query, TextQuery) else {})


def _position(subject: Subject, entry: Entry, query: Query) -> int:
    """Where most of the matched weight first occurs. The goal is at -1. A symptom is the last error, or the end."""
    terms, positions = vectors.unpack(entry.terms), vectors.unpack(entry.positions)
    if subject.view == View.SYMPTOM:
        of_errors = positions[np.isin(terms, entry.errors.indices())]
        return int(of_errors.max()) if len(of_errors) else subject.seen.incident.step_count - 1
    weights = _weights(query, subject.view)
    held = np.isin(terms, list(weights))
    totals: Counter[int] = Counter()
    for term, position in zip(terms[held].tolist(), positions[held].tolist(), strict=True):
        totals[position] += weights[term] ** 2  # type: ignore[assignment]
    return max(totals, key=totals.__getitem__, default=-1)


def around(text: str, start: int) -> str:
    if start > LEAD_IN:
        return "…" + one_line(text[text.find(" ", start - LEAD_IN, start) + 1 or start :], LENGTH - 1)
    return one_line(text, LENGTH)


def _from_step(event: Event, query: Query, view: View) -> str:
    if view == View.ERROR:
        weights = _weights(query, view)
        lines = run_views.step_error_lines(event, run_views.step_text(event))[: run_views.MAX_TERMS]
        if lines:
            best = max(lines, key=lambda line: sum(weights.get(term, 0) for term in run_views.line_terms(line)))
            return one_line(best, LENGTH)
    text = step_wording.told(event)
    if view == View.SYMPTOM or not isinstance(query, TextQuery):
        return one_line(text, LENGTH)
    forms = {f: query.words.get(words.term(Kind.WORD, f), 0) for t in words.tokens(query.text) for f in words.forms(t)}
    rarest = sorted(forms, key=lambda form: -forms[form])[:MAX_SEARCHED_WORDS]
    found = next(filter(None, (re.search(re.escape(form), text, re.IGNORECASE) for form in rarest)), None)
    return around(text, found.start() if found else 0)
