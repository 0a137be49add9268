"""The worker's half of an upload: unseal, receive the run, destroy the payload. All in one transaction."""

import json
import logging

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from apps.core import keys, limits, prepared
from apps.history import events
from apps.ingest.bundle import SentRun
from apps.ingest.models import Piece
from apps.redaction.errors import RedactionFailed
from apps.runs.outcomes import Outcome
from apps.teams import projects
from apps.teams.access import HUB, Actor
from apps.teams.models import Visibility
from apps.usecases.arrivals import Received, receive_run

logger = logging.getLogger(__name__)


def ingest_run(piece_id: int) -> None:
    piece = _queued.first(piece_id)
    if piece is None or piece.sealed is None:
        return
    sent, upload = SentRun.model_validate(json.loads(keys.unseal(piece.sealed))), piece.upload
    sent.bundle.outcome = sent.bundle.outcome or Outcome.FAILED  # an earlier release queued failures only
    actor = Actor.of_job(upload.project.team, upload.author, upload.project)
    try:
        with transaction.atomic():
            received = receive_run(actor, upload.project, sent, Visibility(upload.visibility), upload.confirmed)
    except projects.ProjectDeleted:  # while the run was being redacted, and its upload went with it
        return
    except RedactionFailed as error:
        logger.error("%s is held. %s", piece.upload, error)
        hold_run(piece_id, "could not be redacted")
        return
    finish(piece, received)


@prepared.query
def _queued(pk: int) -> QuerySet[Piece]:
    return Piece.objects.select_related("upload__project__team").filter(pk=pk, state=Piece.State.QUEUED)


def finish(piece: Piece, received: Received) -> None:
    run = received.run
    piece.state, piece.sealed, piece.run_uid = Piece.State.READY, None, run.uid
    piece.incident, piece.is_skipped = run.incident if run.is_filed else None, not run.is_filed
    piece.warnings, piece.redactions = received.warnings, received.redactions
    piece.fate, piece.name = received.fate, received.file
    piece.save()


def hold_run(piece_id: int, cause: str = "failed in every attempt to process it") -> None:
    warning = (
        f"A run {cause}, so it is held: nobody can read it. Retry within {limits.HELD_DAYS} days, or it is purged."
    )
    Piece.objects.filter(pk=piece_id, state=Piece.State.QUEUED).update(
        state=Piece.State.HELD, held_at=timezone.now(), warnings=[warning]
    )
    held = Piece.objects.filter(upload__pieces=piece_id, state=Piece.State.HELD).select_related("upload__project")
    if len(first := held[:2]) == 1:  # one event for an upload, however many of its runs follow
        upload = first[0].upload
        events.record(Actor.of_job(upload.team, HUB), "upload.held", upload.uid, upload.project)
