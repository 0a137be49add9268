"""Accepting, retrying and purging uploads."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from apps.core import bodies, disk, keys, limits
from apps.core.errors import Conflict, Invalid, TooLarge, TooMany, Unreadable
from apps.incidents import policies, privacy
from apps.ingest import trials
from apps.ingest.bundle import SentRun
from apps.ingest.formats.reading import Reading
from apps.ingest.models import Piece, Upload
from apps.jobs import kinds
from apps.jobs.models import Job, Lane
from apps.redaction.policy import Profile
from apps.runs import scores
from apps.runs.outcomes import Outcome
from apps.runs.shapes import ScoreRule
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
    name: str = "",
    visibility: Visibility | None = None,
    confirmed: bool = False,
    outcome: Outcome | None = None,
    tags: Mapping[str, str] | None = None,
    was_counted: bool = False,
) -> Upload:
    """Once this returns, the runs and their jobs are committed together, and cannot be lost.

    `outcome` and `tags` overrule the file's.
    """
    actor.require(Right.WRITE, project)
    _leave_out_trials(reading)
    if not was_counted:
        require_room(actor.team, len(reading.runs))
    for run in reading.runs:
        settle_outcome(run, project, outcome, otherwise=Outcome.FAILED)
        run.bundle.tags = {**(run.bundle.tags or {}), **(tags or {})} or None
        require_size(project, run)
    sealed = [keys.seal(run.model_dump_json(exclude_defaults=True).encode()) for run in reading.runs]
    if not was_counted:
        disk.require_room(sum(map(len, sealed)))
    with transaction.atomic():
        upload = record_upload(actor, projects.lock(project, shared=True), reading, visibility, confirmed, name)
        pieces = [
            Piece(team=actor.team, upload=upload, sealed=payload, is_skipped=run.bundle.outcome is Outcome.PASSED)
            for run, payload in zip(reading.runs, sealed, strict=True)
        ]
        Piece.objects.bulk_create(pieces, batch_size=BATCH_PIECES)
        kinds.INGEST.enqueue(actor.team.pk, [piece.pk for piece in pieces])
        if actor.user and not actor.token:
            actor.team.memberships.filter(user=actor.user).update(last_upload_project=project)
    return upload


def _leave_out_trials(reading: Reading) -> None:
    real = [run for run in reading.runs if not trials.is_marked(run.bundle.trajectory.metadata)]
    reading.warn(trials.LEFT_OUT, len(reading.runs) - len(real))
    reading.runs = real


def record_upload(
    actor: Actor,
    project: Project,
    reading: Reading,
    visibility: Visibility | None = None,
    confirmed: bool = False,
    name: str = "",
) -> Upload:
    name, *left_out = _redacted(project, [name, *reading.left_out])
    return Upload.objects.create(
        team=actor.team,
        project=project,
        author=actor.name,
        visibility=visibility or project.default_visibility,
        confirmed=confirmed,
        name=name,
        formats=reading.formats,
        warnings=left_out + reading.warnings,
        refused_records=len(reading.refusals),
    )


@contextmanager
def noting_a_refusal(actor: Actor, project: Project, name: str, called: str = bodies.BODY) -> Iterator[None]:
    """A named file that is refused for what it holds gets a row in the list of uploads, with the reason."""
    try:
        yield
    except (Unreadable, Invalid, TooLarge) as refusal:
        refusal.detail = refusal.detail.replace(bodies.BODY, called)
        if name and actor.can_write:
            with transaction.atomic():
                upload = record_upload(actor, projects.lock(project, shared=True), Reading(), name=name)
                [upload.refusal] = _redacted(upload.project, [refusal.detail.replace(bodies.BODY, "The file")])
                upload.save(update_fields=["refusal"])
            refusal.headers = {"X-Listed": upload.uid}
        raise


def _redacted(project: Project, texts: list[str]) -> list[str]:
    return privacy.redact_texts(texts, policies.policy_of(project)) if any(texts) else texts


def require_size(project: Project, run: SentRun) -> None:
    if run.bundle.outcome is Outcome.PASSED and not project.keep_runs:  # it is only counted
        return
    is_strict = policies.policy_of(project).profile == Profile.STRICT
    if is_strict and len(run.model_dump_json(exclude_defaults=True).encode()) > limits.MAX_STRICT_KB * 1024:
        raise TooLarge(f"Under the strict profile, a run is held to a limit of {limits.MAX_STRICT_KB:,} KB.")


def settle_outcome(run: SentRun, project: Project, asked: Outcome | None, otherwise: Outcome) -> None:
    """The sender's word, else the file's pass mark, else its scores as the project reads them."""
    bundle, rules = run.bundle, [ScoreRule(**rule) for rule in project.score_rules]
    if asked and asked != bundle.outcome:
        bundle.outcome, run.reason = asked, None
    elif bundle.outcome is None:
        bundle.outcome, run.reason = scores.outcome_of(bundle.trajectory, rules) or (otherwise, None)


def require_room(team: Team, runs: int) -> None:
    """Uploads that come at the same moment can each pass, so the limit can be overshot by one round of them."""
    disk.require_room()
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


def purge_without_incidents() -> None:
    """Passed runs and refused files would otherwise leave a row here for good."""
    cutoff = timezone.now() - timedelta(limits.HELD_DAYS)
    old = Upload.objects.filter(created_at__range=(cutoff - timedelta(limits.HELD_DAYS), cutoff))
    others = Piece.objects.filter(upload=OuterRef("pk")).exclude(is_skipped=True, state=Piece.State.READY)
    old.filter(Exists(Piece.objects.filter(upload=OuterRef("pk"))), ~Exists(others)).delete()
    old.exclude(refusal="").delete()
