"""How far an upload has come."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from django.db.models import Exists, F, OuterRef, QuerySet

from apps.core import prepared, waiting
from apps.ingest.fates import SAME_INCIDENT, SAME_RUN, Fate
from apps.ingest.formats.reading import tallied
from apps.ingest.models import Piece, Upload
from apps.jobs.kinds import INGEST


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    READY = "ready"
    HELD = "held"
    REFUSED = "refused"


@dataclass(frozen=True)
class Progress:
    upload: Upload
    status: Status
    runs: int
    skipped_runs: int
    run_ids: list[str]
    incidents: list[str]
    warnings: list[str]
    redactions: dict[str, int]
    fates: dict[Fate, int]

    @property
    def other_warnings(self) -> list[str]:
        """Than those which its fates tell already."""
        return [warning for warning in self.warnings if not warning.startswith((SAME_INCIDENT, SAME_RUN))]


def follow(upload: Upload, wait_seconds: float = 0) -> Progress:
    waiting.wait_until(lambda: not _any_queued(upload), wait_seconds)
    return of_uploads([upload])[0]


@prepared.query
def _any_queued(upload: Upload) -> QuerySet[Piece, int]:
    return Piece.objects.filter(upload=upload, state=Piece.State.QUEUED).order_by().values_list("pk", flat=True)[:1]


def of_uploads(uploads: Sequence[Upload]) -> list[Progress]:
    """One query, however many there are."""
    tried = INGEST.jobs().filter(subject=OuterRef("pk"), attempts__gt=0)
    rows = Piece.objects.filter(upload__in=uploads).defer("sealed")
    pieces: dict[int, list[Any]] = defaultdict(list)
    for piece in rows.annotate(incident_uid=F("incident__uid"), started=Exists(tried)):
        pieces[piece.upload_id].append(piece)
    return [_progress(upload, pieces[upload.pk]) for upload in uploads]


def _progress(upload: Upload, pieces: list[Any]) -> Progress:
    states = {piece.state for piece in pieces}
    if upload.refusal:
        status = Status.REFUSED
    elif Piece.State.QUEUED not in states:
        status = Status.READY if states <= {Piece.State.READY} else Status.HELD
    elif len(states) > 1 or any(piece.started for piece in pieces):
        status = Status.RUNNING
    else:
        status = Status.QUEUED
    return Progress(
        upload,
        status,
        runs=sum(not piece.is_skipped for piece in pieces),
        skipped_runs=upload.skipped_runs + sum(piece.is_skipped for piece in pieces),
        run_ids=[piece.run_uid for piece in pieces if piece.run_uid],
        incidents=[piece.incident_uid for piece in pieces if piece.incident_uid],
        warnings=upload.warnings + tallied(Counter(warning for piece in pieces for warning in piece.warnings)),
        redactions=dict(sum((Counter(piece.redactions) for piece in pieces), Counter[str]())),
        fates=dict(Counter(piece.current_fate for piece in pieces) + Counter({Fate.PASSED: upload.skipped_runs})),
    )
