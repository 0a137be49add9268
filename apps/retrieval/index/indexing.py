"""Keeps the index in step with incidents and diagnoses."""

import zlib
from typing import Any

from django.db.models import QuerySet

from apps.core import prepared
from apps.incidents.models import Diagnosis, Incident, Step
from apps.incidents.shapes import EventType, Trajectory
from apps.incidents.visibility import audience_of
from apps.retrieval.features import concepts, run_views, words
from apps.retrieval.features.words import Kind
from apps.retrieval.index import spaces, vectors
from apps.retrieval.models import Entry

MAX_SPEAKERS = 50


def index_run(incident: Incident, trajectory: Trajectory) -> None:
    if not incident.withdrawn_at:
        _replace(run_entry(incident, run_views.extract(trajectory)))


def remove(incident: Incident) -> None:
    Entry.objects.filter(incident=incident).delete()


def index_diagnosis(diagnosis: Diagnosis) -> None:
    if diagnosis.explains and not diagnosis.incident.withdrawn_at:
        _replace(cause_entry(diagnosis))
    else:
        Entry.objects.filter(diagnosis=diagnosis).delete()


def update_audiences(incident: Incident) -> None:
    for entry in Entry.objects.filter(incident=incident).select_for_update(of=["self"]).select_related("diagnosis"):
        _set_audience(entry, incident)
        entry.save(update_fields=["audience", "keys"])
        # A cell belongs to one audience.
        if entry.is_cause:
            entry.cause_sketches.update(audience=entry.audience, main_cell=None)
        else:
            entry.sketches.update(audience=entry.audience, main_cell=None, task_cell=None)


def run_entry(incident: Incident, views: run_views.RunViews) -> Entry:
    entry = _entry(incident, None, views.words, views.errors)
    entry.passages = [views.symptom, views.task]
    entry.counts = bytes(min(views.counts[term], 255) for term in vectors.unpack(entry.terms).tolist())
    entry.errors = vectors.sparse(dict.fromkeys(views.errors, 1))
    entry.behaviour = vectors.behaviour_vector(views.behaviour)
    return entry


def cause_entry(diagnosis: Diagnosis) -> Entry:
    mode = (diagnosis.failure_mode or "").rpartition(".")[2]
    stems = words.stems(f"{diagnosis.explanation} {diagnosis.agent or ''} {mode}")[: run_views.MAX_TERMS]
    terms = {words.term(Kind.CAUSE_WORD, stem): 0 for stem in stems}
    named = {words.term(Kind.CONCEPT, name): 0 for name in concepts.named_in(f"{diagnosis.explanation} {mode}")}
    entry = _entry(diagnosis.incident, diagnosis, terms, named)
    entry.concepts = vectors.sparse(vectors.unit(dict.fromkeys(named, 1)))
    texts = [diagnosis.explanation, run_views.without_agents(diagnosis.explanation, _speakers(diagnosis.incident))]
    entry.passages = list(dict.fromkeys(map(run_views.passage, texts)))
    return entry


def _entry(
    incident: Incident, diagnosis: Diagnosis | None, word_terms: dict[int, int], other_terms: dict[int, int]
) -> Entry:
    positions = dict(sorted((word_terms | other_terms).items()))
    entry = Entry(
        incident=incident,
        diagnosis=diagnosis,
        is_cause=diagnosis is not None,
        lot=zlib.crc32((diagnosis or incident).uid.encode()) / 2**32,
        size=len(word_terms),
        words=vectors.sparse(dict.fromkeys(word_terms, 1)),
        terms=vectors.pack(positions),
        positions=vectors.pack(positions.values()),
    )
    _set_audience(entry, incident)
    return entry


def _set_audience(entry: Entry, incident: Incident) -> None:
    entry.audience = audience_of(incident, *filter(None, [entry.diagnosis]))
    entry.keys = vectors.keys(vectors.unpack(entry.terms), entry.audience)


def _replace(entry: Entry) -> None:
    """An entry's text never changes under its id, which is what lets rarity be cached by ids."""
    stored = next((row[1:] for row in _entries(entry.incident) if row[0] == entry.diagnosis_id), None)
    if entry.is_cause and stored == (entry.passages, entry.terms, entry.audience):  # it was only reviewed
        return
    spaces.lock()
    if stored:
        old = Entry.objects.filter(incident=entry.incident, diagnosis=entry.diagnosis)
        list(old.select_for_update().values_list("pk"))  # wait for a job that is embedding it
        old.delete()
    prepared.insert(entry)
    spaces.embed_entry(entry)


@prepared.query
def _entries(incident: Incident) -> QuerySet[Entry, tuple[Any, ...]]:
    return Entry.objects.filter(incident=incident).values_list("diagnosis", "passages", "terms", "audience")


@prepared.query
def _speakers(incident: Incident) -> QuerySet[Step, str]:
    spoken = Step.objects.filter(incident=incident).exclude(event_type__in=[EventType.TOOL_CALL, EventType.TOOL_RESULT])
    return spoken.order_by().values_list("agent_name", flat=True).distinct()[:MAX_SPEAKERS]
