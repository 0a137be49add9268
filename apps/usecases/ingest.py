"""The worker's half of an upload: unseal, redact, store, index, destroy the payload. All in one transaction."""

import json
import logging

from django.db import transaction
from django.utils import timezone

from apps.core import keys, limits
from apps.fixes.models import Fix
from apps.incidents import privacy, storage
from apps.incidents.drafts import LEADS, DiagnosisDraft, Method, State
from apps.incidents.models import Incident, Occurrence
from apps.incidents.policies import policy_of
from apps.incidents.shapes import Event, Manifest, Trajectory
from apps.ingest import bundle_names, duplicates
from apps.ingest.bundle import Bundle, BundledExperiment, Run
from apps.ingest.models import Piece, Upload
from apps.redaction.errors import RedactionFailed
from apps.redaction.policy import RULES_VERSION
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Visibility
from apps.usecases import fixes
from apps.usecases.diagnoses import review_diagnosis, store_diagnosis
from apps.usecases.incidents import store_run
from apps.usecases.problems import count_occurrence

logger = logging.getLogger(__name__)


def ingest_run(piece_id: int) -> None:
    piece = Piece.objects.select_related("upload__project__team").filter(pk=piece_id, state=Piece.State.QUEUED).first()
    if piece is None or piece.sealed is None:
        return
    run = Run.model_validate(json.loads(keys.unseal(piece.sealed)))
    try:
        with transaction.atomic():
            piece.incident, piece.warnings = _store(run, piece.upload)
    except projects.ProjectDeleted:  # while the run was being redacted, and its upload went with it
        return
    except RedactionFailed as error:
        logger.error("%s is held. %s", piece.upload, error)
        hold_run(piece_id, "could not be redacted")
        return
    piece.state, piece.sealed, piece.redactions = Piece.State.READY, None, piece.incident.redactions
    piece.save()


def hold_run(piece_id: int, cause: str = "failed in every attempt to process it") -> None:
    warning = (
        f"A run {cause}, so it is held: nobody can read it. Retry within {limits.HELD_DAYS} days, or it is purged."
    )
    Piece.objects.filter(pk=piece_id, state=Piece.State.QUEUED).update(
        state=Piece.State.HELD, held_at=timezone.now(), warnings=[warning]
    )


def _store(run: Run, upload: Upload) -> tuple[Incident, list[str]]:
    actor = Actor.of_job(upload.project.team, upload.author, upload.project)
    bundle, sent_path = run.bundle, bundle_names.path_of(run)
    digest = duplicates.digest(bundle.trajectory, upload.project)
    incident = duplicates.find_and_lock(digest, upload.project)
    warnings, new_run = [], None if incident else bundle.trajectory
    if incident:
        warnings.append("A run was here already, so only its new diagnoses and fixes were added.")
        _keep_only_what_is_new(bundle)
        privacy.redact([run], incident, actor)
    else:
        incident = Incident(
            team=actor.team, project=upload.project, visibility=upload.visibility, rules_version=RULES_VERSION
        )
        _redact_new(run, incident, actor)
        store_run(incident, bundle.trajectory, bundle.manifest)
        duplicates.remember(incident, digest, duplicates.digest(bundle.trajectory, upload.project))
        if incident.is_shared:
            actor.record("incident.shared", incident.uid)
    occurrence = _add_occurrence(incident, bundle.trajectory)
    visibility = Visibility.HUB
    if incident.visibility != upload.visibility:
        warnings.append(f"An incident keeps its visibility ({incident.visibility}) when its run is sent again.")
        visibility = Visibility(upload.visibility)  # so a private upload adds nothing to what other teams see
    warnings += _store_layers(actor, incident, bundle, upload, visibility)
    warnings += bundle_names.remember(incident, run, sent_path, visibility)
    if occurrence:  # last, since grouping makes the project's other uploads wait until this one commits
        count_occurrence(actor, incident, occurrence, new_run)
    return incident, warnings


def _redact_new(run: Run, incident: Incident, actor: Actor) -> None:
    """A word that is hidden meanwhile cannot find an unsaved incident, so the policy is read again under the lock.

    The lock comes after the slow part, so that hiding need not wait for that.
    """
    privacy.redact([run], incident, actor)
    applied, incident.project = policy_of(incident.project), projects.lock(incident.project, shared=True)
    if policy_of(incident.project) != applied:
        privacy.redact([run], incident, actor)


def _keep_only_what_is_new(bundle: Bundle) -> None:
    """The steps are stored already, and the incident knows their values, so they need no second pass."""
    sent = bundle.trajectory
    bundle.trajectory = Trajectory(trace_id=sent.trace_id, started_at=sent.started_at, events=[Event()])
    bundle.manifest = Manifest(bundle_id=bundle.manifest.bundle_id)


def _add_occurrence(incident: Incident, trajectory: Trajectory) -> Occurrence | None:
    """A new trace id is a new occurrence. Without one, a new start time is."""
    if trajectory.trace_id == storage.stand_in_trace_id(incident):
        return None
    identity = {"trace_id": trajectory.trace_id} | (
        {} if trajectory.trace_id else {"started_at": trajectory.started_at}
    )
    if incident.occurrences.filter(**identity).exists():
        return None
    return Occurrence.objects.create(
        team_id=incident.team_id, incident=incident, trace_id=trajectory.trace_id, started_at=trajectory.started_at
    )


def _store_layers(
    actor: Actor, incident: Incident, bundle: Bundle, upload: Upload, visibility: Visibility
) -> list[str]:
    warnings = []
    causes = [d for d in bundle.diagnoses if d.method != Method.RULES and d.state != State.REJECTED]
    confirmed = next((d for d in causes if d.state == State.CONFIRMED), None)
    if upload.confirmed and not confirmed:
        confirmed = next((d for d in causes if d.method not in LEADS), None)
        if not confirmed:
            warnings.append("A run came without a diagnosis to confirm; a heuristic report does not count as one.")

    stored = {}
    for bundled in bundle.diagnoses:
        draft = DiagnosisDraft(**{name: getattr(bundled, name) for name in DiagnosisDraft.model_fields})
        stored[bundled.id] = diagnosis = store_diagnosis(actor, incident, draft, visibility)
        if bundled is confirmed and diagnosis.state != State.CONFIRMED:
            if diagnosis.state == State.REJECTED:
                warnings.append("Your team has rejected a run's diagnosis, so sending it again does not confirm it.")
            elif incident.diagnoses.filter(state=State.CONFIRMED).exists():
                warnings.append("A run had a confirmed diagnosis already, so the new one was added as a proposal.")
            else:
                review_diagnosis(actor, diagnosis, State.CONFIRMED)
        elif bundled.state == State.REJECTED and diagnosis.reviewed_at is None:
            review_diagnosis(actor, diagnosis, State.REJECTED)
    for fix in bundle.fixes:
        row = fixes.store_fix(actor, incident, fix, visibility, stored.get(fix.diagnosis) if fix.diagnosis else None)
        _store_experiments(actor, row, fix.experiments)
    return warnings


def _store_experiments(actor: Actor, fix: Fix, bundled: list[BundledExperiment]) -> None:
    for number, experiment in enumerate(bundled):
        content = f"{number} {experiment.model_dump_json(include=fixes.IDENTITY)}".encode()
        key = experiment.id or keys.keyed_digest(content, "experiment")[: fixes.KEY_LENGTH]
        fixes.store_experiment(actor, fix, experiment, key, experiment.replicator, Visibility.HUB)
    if bundled:
        fixes.reassess(actor, fix)
