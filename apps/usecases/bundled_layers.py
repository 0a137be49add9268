"""The diagnoses, fixes and experiments that come in a bundle."""

from datetime import datetime

from django.db.models import QuerySet
from django.utils import timezone

from apps.core import keys, prepared
from apps.fixes.models import Experiment, Fix
from apps.fixes.sameness import is_same_change
from apps.incidents.drafts import LEADS, DiagnosisDraft, Method, State
from apps.incidents.models import Diagnosis, Incident
from apps.ingest import bundle_names
from apps.ingest.bundle import Bundle, BundledExperiment, BundledFix, SentRun
from apps.teams.access import Actor
from apps.teams.models import Team, Visibility
from apps.usecases import fixes
from apps.usecases.diagnoses import review_diagnosis, store_diagnosis


def store(
    actor: Actor, incident: Incident, redacted: SentRun, sent_path: str | None, asked: Visibility, confirms: bool
) -> list[str]:
    """Returns warnings."""
    warnings, visibility = [], Visibility.HUB
    if incident.visibility != asked:
        warnings.append(f"An incident keeps its visibility ({incident.visibility}) when its run is sent again.")
        visibility = asked  # so a private upload adds nothing to what other teams see
    warnings += _store_layers(actor, incident, redacted.bundle, confirms, visibility)
    return warnings + bundle_names.remember(incident, redacted, sent_path, visibility)


def _store_layers(
    actor: Actor, incident: Incident, bundle: Bundle, confirms: bool, visibility: Visibility
) -> list[str]:
    warnings = []
    causes = [d for d in bundle.diagnoses if d.method != Method.RULES and d.state != State.REJECTED]
    confirmed = next((d for d in causes if d.state == State.CONFIRMED), None)
    if confirms and not confirmed:
        confirmed = next((d for d in causes if d.method not in LEADS), None)
        if not confirmed:
            warnings.append("A run came without a diagnosis to confirm; a heuristic report does not count as one.")

    stored = {}
    for bundled in bundle.diagnoses:
        draft = DiagnosisDraft(**{name: getattr(bundled, name) for name in DiagnosisDraft.model_fields})
        edited = _once_worded(incident, actor.team, draft.explanation)
        same = next((d for d in edited if (d.position, d.method) == (draft.position, draft.method)), None)
        stored[bundled.id] = diagnosis = same or store_diagnosis(actor, incident, draft, visibility)
        diagnosis.incident = incident
        if bundled is confirmed and diagnosis.state != State.CONFIRMED:
            if diagnosis.state == State.REJECTED:
                warnings.append("Your team has rejected a run's diagnosis, so sending it again does not confirm it.")
            elif incident.diagnoses.filter(state=State.CONFIRMED).exists():
                warnings.append("A run had a confirmed diagnosis already, so the new one was added as a proposal.")
            else:
                review_diagnosis(actor, diagnosis, State.CONFIRMED)
        elif bundled.state == State.REJECTED and diagnosis.reviewed_at is None:
            review_diagnosis(actor, diagnosis, State.REJECTED)
    rows = [
        _reworded(actor, incident, fix)
        or fixes.store_fix(actor, incident, fix, visibility, stored.get(fix.diagnosis) if fix.diagnosis else None)
        for fix in bundle.fixes
    ]
    # In the order of their attempts, so that each can keep its number.
    for row, fix in sorted(zip(rows, bundle.fixes, strict=True), key=lambda pair: _attempt_number(pair[1])):
        _store_experiments(actor, row, fix.experiments)
    return warnings


@prepared.query
def _once_worded(incident: Incident, team: Team, explanation: str) -> QuerySet[Diagnosis]:
    return Diagnosis.objects.filter(incident=incident, team=team, revisions__text=explanation).order_by("pk")


def _reworded(actor: Actor, incident: Incident, sent: BundledFix) -> Fix | None:
    """A bundle that is sent again must not bring back a typo. Its experiments count only for the change they tested."""
    edited = incident.fixes.filter(team=actor.team, revisions__text=sent.summary)
    return next((fix for fix in edited if not sent.experiments or is_same_change(fix, sent)), None)


def _attempt_number(fix: BundledFix) -> int:
    return max((e.attempt_number or 0 for e in fix.experiments if e.replicator is None), default=0)


def _store_experiments(actor: Actor, fix: Fix, bundled: list[BundledExperiment]) -> None:
    for number, experiment in enumerate(bundled):
        content = f"{number} {experiment.model_dump_json(include=fixes.IDENTITY)}".encode()
        key = experiment.id or keys.keyed_digest(content, "experiment")[: fixes.KEY_LENGTH]
        known = fix.experiments.filter(key=key).first()
        row = known or _store_experiment(actor, fix, experiment, key)
        if (withdrawal := experiment.withdrawn) and row.withdrawn_at is None and row.team_id == actor.team.pk:
            # One that has counted here is withdrawn as of now, so that a bundle cannot undo what it brought about.
            fixes.store_withdrawal(actor, row, withdrawal, no_later_than_now(None if known else withdrawal.at))
    if bundled:
        fixes.reassess(actor, Fix.objects.get(pk=fix.pk))  # a bundle may hold the same fix twice


def _store_experiment(actor: Actor, fix: Fix, bundled: BundledExperiment, key: str) -> Experiment:
    row = fixes.store_experiment(actor, fix, bundled, key, bundled.replicator, Visibility.HUB, bundled.attempt_number)
    if bundled.created_at:
        row.created_at = no_later_than_now(bundled.created_at)
        row.save(update_fields=["created_at"])
    return row


def no_later_than_now(time: datetime | None) -> datetime:
    """A wrong clock must not put an experiment after those that are yet to come."""
    return min(time, timezone.now()) if time else timezone.now()
