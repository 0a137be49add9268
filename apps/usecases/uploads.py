"""Accepting, retrying and purging uploads."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from apps.core import keys, limits
from apps.core.errors import Conflict, TooLarge, TooMany
from apps.incidents import policies, privacy
from apps.ingest.formats.reading import Reading
from apps.ingest.models import Piece, Upload
from apps.jobs import kinds
from apps.jobs.models import Job, Lane
from apps.redaction.policy import Profile
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Project, Team, Visibility
from apps.teams.rights import Right

# Keeps one INSERT's parameters, which are whole runs, to a modest size.
BATCH_PIECES = 50

BACKLOG_PAUSE_SECONDS = 30


def accept_upload(
    actor: Actor,
    project: Project,
    reading: Reading,
    *,
    visibility: Visibility | None = None,
    confirmed: bool = False,
    was_counted: bool = False,
) -> Upload:
    """Once this returns, the runs and their jobs are committed together, and cannot be lost."""
    actor.require(Right.WRITE, project)
    if not was_counted:
        require_room(actor.team, len(reading.runs))
    strict = policies.policy_of(project).profile == Profile.STRICT
    sealed = []
    for payload in (run.model_dump_json(exclude_defaults=True).encode() for run in reading.runs):
        if strict and len(payload) > limits.MAX_STRICT_KB * 1024:
            raise TooLarge(f"Under the strict profile, a run is held to a limit of {limits.MAX_STRICT_KB:,} KB.")
        sealed.append(keys.seal(payload))
    with transaction.atomic():
        project = projects.lock(project, shared=True)
        left_out = reading.left_out and privacy.redact_texts(reading.left_out, policies.policy_of(project))
        upload = Upload.objects.create(
            team=actor.team,
            project=project,
            author=actor.name,
            visibility=visibility or project.default_visibility,
            confirmed=confirmed,
            formats=reading.formats,
            warnings=left_out + reading.warnings,
            skipped_runs=reading.skipped,
            refused_records=len(reading.refusals),
        )
        pieces = [Piece(team=actor.team, upload=upload, sealed=payload) for payload in sealed]
        Piece.objects.bulk_create(pieces, batch_size=BATCH_PIECES)
        kinds.INGEST.enqueue(actor.team.pk, [piece.pk for piece in pieces])
        if actor.user and not actor.token:
            actor.team.memberships.filter(user=actor.user).update(last_upload_project=project)
    return upload


def require_room(team: Team, runs: int) -> None:
    """Uploads that come at the same moment can each pass, so the limit can be overshot by one round of them."""
    waiting_runs = Job.objects.filter(team=team, lane=Lane.MAIN, background=False).count()
    if waiting_runs and waiting_runs + runs > limits.MAX_BACKLOG_RUNS:
        limit = f"the limit of {limits.MAX_BACKLOG_RUNS:,}"
        raise TooMany(
            f"Your team has {waiting_runs:,} runs waiting, and these would pass {limit}.", BACKLOG_PAUSE_SECONDS
        )


@transaction.atomic
def retry_upload(actor: Actor, upload: Upload) -> None:
    actor.require(Right.WRITE, upload.project)
    held = list(upload.pieces.filter(state=Piece.State.HELD).select_for_update().values_list("pk", flat=True))
    if not held:
        raise Conflict("This upload has no held run to retry; a purged run must be uploaded again.")
    Piece.objects.filter(pk__in=held).update(state=Piece.State.QUEUED, warnings=[], held_at=None)
    kinds.INGEST.enqueue(upload.team_id, held)


def purge_held() -> None:
    expired = Piece.objects.filter(state=Piece.State.HELD, held_at__lt=timezone.now() - timedelta(limits.HELD_DAYS))
    warning = f"A held run was purged after {limits.HELD_DAYS} days; upload it again."
    expired.update(state=Piece.State.PURGED, sealed=None, warnings=[warning])
