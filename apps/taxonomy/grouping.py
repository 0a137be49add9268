"""Puts each new incident into a problem: by its fingerprint, else by its likeness to a run with the same outline."""

import json
from concurrent.futures import Future

import numpy as np
from pgvector.django import MaxInnerProduct

from apps.core import keys
from apps.core.types import Json
from apps.incidents.groups import Problem, Recurrence
from apps.incidents.models import Incident
from apps.incidents.shapes import Trajectory
from apps.retrieval.features import run_views
from apps.retrieval.features.embedding import Vectors
from apps.retrieval.index import rarity, spaces
from apps.retrieval.models import Embedding, Entry
from apps.retrieval.query import parsing
from apps.retrieval.query.scope import Scope
from apps.retrieval.scoring import similarity
from apps.retrieval.scoring.fusion import View
from apps.taxonomy import fingerprints, problems

RECENT_RUNS = 1000
CANDIDATES = 10
RARITY_SAMPLE = 100

# All must be reached. docs/benchmarks.md has the precision and recall that they give.
SAME_CHANGES = 0.9
SAME_ANSWER = 0.7  # in its place, for runs that only answered
SAME_TASK = 0.5
SAME_WORDS = 0.5


def group(incident: Incident, trajectory: Trajectory) -> Problem:
    problems.lock(incident.project_id)
    exact = fingerprints.fingerprint(trajectory)
    recurrence = Recurrence(
        incident=incident,
        fingerprint=exact and _digest(exact, incident),
        outline=_digest(fingerprints.outline(trajectory), incident),
        changed_values=fingerprints.changed_values(trajectory),
    )
    twins = Recurrence.objects.filter(fingerprint=recurrence.fingerprint).exclude(fingerprint=None).order_by("pk")
    twin = twins.first() or _most_alike(incident, trajectory, recurrence)
    recurrence.problem = twin.problem if twin else problems.create(incident)
    recurrence.save(force_insert=True)
    return recurrence.problem


def ungroup(incident: Incident) -> None:
    problems.lock(incident.project_id)
    for recurrence in Recurrence.objects.filter(incident=incident):
        recurrence.delete()
        problems.recount(recurrence.problem)


def _digest(value: Json, incident: Incident) -> str:
    return keys.keyed_digest(json.dumps(value).encode(), "problem", incident.project_id)[:32]


def _most_alike(incident: Incident, trajectory: Trajectory, new: Recurrence) -> Recurrence | None:
    recent = Recurrence.objects.filter(outline=new.outline).order_by("-pk").values_list("pk", "changed_values")
    enough = SAME_ANSWER if fingerprints.only_answers(trajectory) else SAME_CHANGES
    alike = [pk for pk, values in recent[:RECENT_RUNS] if fingerprints.overlap(values, new.changed_values) >= enough]
    space = spaces.serving()
    runs = Embedding.objects.filter(space=space, entry__is_cause=False)
    if not (alike and (own := runs.filter(entry__incident=incident).first())):
        return None
    compared = runs.filter(entry__incident__in=alike).alias(distance=MaxInnerProduct("task", own.task))
    near = compared.filter(distance__lte=-SAME_TASK).order_by("distance").values_list("entry__incident", flat=True)
    if not (candidates := list(near[:CANDIDATES])):
        return None
    embedded: Future[Vectors] = Future()
    embedded.set_result(np.array([np.asarray(own.main), np.asarray(own.task)], np.float32))
    kin = Entry.objects.filter(
        is_cause=False, incident__project=incident.project_id, incident__framework=incident.framework
    )
    sample = list(kin.order_by("-incident").values_list("pk", flat=True)[:RARITY_SAMPLE])
    query = parsing.of_run(run_views.extract(trajectory), embedded, rarity.among(sample))
    matches = similarity.of_run(Scope(incident.team, space), query, candidates)
    words, best = max(((match.signals[View.WORDS], other) for other, match in matches.items()), default=(0, 0))
    return Recurrence.objects.filter(pk=best).first() if words >= SAME_WORDS else None
