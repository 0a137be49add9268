"""Which embedding model the index uses, and how it moves to another while search keeps answering."""

import functools
import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from pgvector import HalfVector

from apps.core import locks, model_files, prepared
from apps.jobs.kinds import EMBED
from apps.retrieval.features.embedding import Vectors, embed
from apps.retrieval.features.embedding_prompts import fingerprint
from apps.retrieval.index import vectors
from apps.retrieval.models import BaseSketch, CauseSketch, Embedding, Entry, Sketch, Space
from apps.teams.models import Team

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Progress:
    model: str
    remaining: int


def serving() -> Space:
    return next((space for space in _all() if space.serving), None) or _first_space()


@prepared.query
def _all() -> QuerySet[Space]:
    return Space.objects.all()


@transaction.atomic
def adopt_configured_model() -> None:
    """Called at start. The old model keeps serving until the new one has embedded everything."""
    lock(shared=False)
    wanted = {"model": settings.EMBEDDING_MODEL, "fingerprint": fingerprint(settings.EMBEDDING_MODEL)}
    # The same files under another name are the same model.
    Space.objects.filter(fingerprint=wanted["fingerprint"]).update(model=wanted["model"])
    for space in Space.objects.exclude(**wanted):
        if not (space.serving and _is_usable(space)):
            space.delete()
    space = Space.objects.filter(**wanted).first() or Space(**wanted)
    space.serving = not Space.objects.exclude(**wanted).exists()
    space.save()

    EMBED.jobs().delete()
    for team in Team.objects.all():
        missing = _missing(space).filter(incident__team=team).order_by("-pk")
        EMBED.enqueue(team.pk, list(missing.values_list("pk", flat=True)))
    if total := EMBED.jobs().count():
        logger.info("Embedding %d index entries with %s in the background.", total, space)


def switch_when_filled() -> None:
    """Called on a timer."""
    if not Space.objects.filter(serving=False).exists() or EMBED.jobs().exists():
        return
    with transaction.atomic():
        lock(shared=False)
        new = Space.objects.filter(serving=False).first()
        if new and not _missing(new).exists():
            Space.objects.filter(serving=True).delete()
            new.serving = True
            new.save()
            logger.info("Search now uses %s.", new)


def progress(team: Team) -> Progress | None:
    """Only the team's own entries are counted."""
    remaining, newest = EMBED.jobs().filter(team=team).count(), Space.objects.order_by("serving").first()
    return Progress(newest.model, remaining) if newest and (remaining or not newest.serving) else None


def lock(*, shared: bool = True) -> None:
    """Writers of the index share this lock. A change of spaces takes it alone, so no entry falls between two."""
    locks.lock("spaces", shared=shared)


def embed_entry(entry: Entry, but_in: Collection[int] = ()) -> None:
    """Gives the entry its vectors in each space but these. The caller has locked the spaces."""
    for space in _all() or [_first_space()]:
        if space.pk not in but_in:
            embedded = [
                _vector(space.model, space.fingerprint, entry.incident.team_id, text) for text in entry.passages
            ]
            for row in rows_for(entry, space, embedded):
                prepared.insert(row)


@functools.lru_cache(maxsize=2000)  # some 4 MB
def _vector(model: str, fingerprint: str, team_id: int, redacted: str) -> Vectors:
    """An agent's tasks and endings repeat. Each team has its own, so none can tell from the time what another sent."""
    return np.asarray(embed(model, [redacted])[0])


def rows_for(entry: Entry, space: Space, embedded: Vectors | Sequence[Vectors]) -> tuple[Embedding, BaseSketch]:
    main, *task = embedded
    embedding = Embedding(entry=entry, space=space, main=HalfVector(main))
    shared = {"entry": entry, "space": space, "incident_id": entry.incident_id, "audience": entry.audience}
    if entry.is_cause:
        embedding.task = HalfVector(task[0]) if task else None
        words = vectors.cause_sketch(entry.words, entry.concepts)
        return embedding, CauseSketch(**shared, main=vectors.sketch(main), words=words)
    embedding.task, behaviour = HalfVector(task[0]), vectors.behaviour_sketch(entry.behaviour)
    return embedding, Sketch(**shared, main=vectors.sketch(main), task=vectors.sketch(task[0]), behaviour=behaviour)


def embed_stored(entry_id: int) -> None:
    lock()
    if entry := Entry.objects.select_for_update().filter(pk=entry_id).first():  # its audience must not change meanwhile
        embed_entry(entry, but_in=set(entry.embeddings.values_list("space", flat=True)))


def _is_usable(space: Space) -> bool:
    """Vectors that were made without the model's prompts are near enough to answer until the new ones are there."""
    if not model_files.find(space.model):
        return False
    return space.fingerprint in (fingerprint(space.model), model_files.fingerprint(space.model))


def _missing(space: Space) -> QuerySet[Entry]:
    return Entry.objects.filter(~Exists(Embedding.objects.filter(entry=OuterRef("pk"), space=space)))


def _first_space() -> Space:
    model = settings.EMBEDDING_MODEL
    return Space.objects.get_or_create(serving=True, defaults={"model": model, "fingerprint": fingerprint(model)})[0]
