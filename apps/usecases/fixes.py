"""Adding, sharing and deleting fixes, and recording and withdrawing the experiments that decide their verdicts."""

import secrets
from datetime import datetime
from typing import Literal

from django.db import transaction
from django.utils import timezone

from apps.core import keys, limits
from apps.core.errors import Conflict, Forbidden
from apps.fixes import experiments
from apps.fixes.drafts import ExperimentDraft, FixDraft, Withdrawal
from apps.fixes.models import Attempts, Experiment, Fix
from apps.history import events
from apps.incidents import privacy
from apps.incidents.models import Diagnosis, Incident
from apps.teams.access import HUB, Actor
from apps.teams.models import Team, Visibility
from apps.usecases.locking import lock_incident, lock_layer, lock_own_layer, lock_to_add

KEY_LENGTH = 32

# What makes two posts the same experiment. The rest is text, whose redaction can change in between.
IDENTITY = {"control", "treatment", "anchor", "intervention", "simulated"}
MARKS = {"attempt", "step_only"}


@transaction.atomic
def add_fix(actor: Actor, incident: Incident, draft: FixDraft, visibility: Visibility | None = None) -> Fix:
    incident = lock_to_add(actor, incident.pk)
    privacy.redact_layers([draft], incident, actor)
    fix = store_fix(actor, incident, draft, visibility or incident.default_visibility_for(actor.team), None)
    return share_fix(actor, fix, visibility) if visibility and fix.visibility != visibility else fix  # it was there


@transaction.atomic
def share_fix(actor: Actor, fix: Fix, visibility: Visibility) -> Fix:
    fix = lock_own_layer(actor, fix)
    fix.visibility = visibility
    fix.save(update_fields=["visibility", "updated_at"])
    actor.record("fix.visibility", fix.uid, visibility=visibility)
    return fix


@transaction.atomic
def delete_fix(actor: Actor, fix: Fix) -> None:
    erase_fix(lock_own_layer(actor, fix))
    actor.record("fix.deleted", fix.uid)


def erase_fix(fix: Fix) -> None:
    """Its own team's experiments go with it."""
    hand_back_evidence(fix, "deleted")
    fix.delete()


def hand_back_evidence(fix: Fix, fate: Literal["deleted", "changed"]) -> None:
    """Each other team keeps its experiments, under a private fix without this one's text, and its shipments."""
    fix.shipments.exclude(project__team=fix.team_id).update(fix=None)
    summary = f"A fix by {fix.team} that we tested, and that they {fate} on {timezone.now():%-d %b %Y}."
    for team in Team.objects.filter(pk__in=fix.experiments.values("team")).exclude(pk=fix.team_id):
        there = Actor.of_job(team, f"team {fix.team}")
        kept = fix.incident.fixes.create(team=team, visibility=Visibility.TEAM, author=there.name, summary=summary)
        fix.experiments.filter(team=team).update(fix=kept, replicator=None, visibility=Visibility.HUB)
        reassess(there, kept)
        there.record("fix.experiments_kept", kept.uid)


def store_fix(
    actor: Actor, incident: Incident, draft: FixDraft, visibility: Visibility, diagnosis: Diagnosis | None
) -> Fix:
    """Adds a redacted draft to a locked incident, unless the team has proposed the same before."""
    visibility = Visibility.TEAM if diagnosis and not diagnosis.is_shared else visibility
    content = {"team": actor.team, "summary": draft.summary, "change": draft.change, "strategy": draft.strategy}
    return incident.fixes.filter(**content).first() or incident.fixes.create(
        **content, visibility=visibility, author=actor.name, diagnosis=diagnosis
    )


@transaction.atomic
def add_experiment(actor: Actor, fix: Fix, draft: ExperimentDraft, idempotency_key: str | None = None) -> Experiment:
    """The fix's own team moves its verdict. Another team replicates it, in private until that team shares."""
    fix = lock_layer(actor, fix)
    draft.check(fix.incident.step_count, "The experiment")
    key = keys.keyed_digest((idempotency_key or secrets.token_hex()).encode(), "experiment", actor.team.pk)[:KEY_LENGTH]
    if earlier := fix.experiments.filter(key=key).first():
        if experiments.as_draft(earlier).model_dump(include=IDENTITY | MARKS) != draft.model_dump(
            include=IDENTITY | MARKS
        ):
            raise Conflict("This idempotency key belongs to another experiment; a new one needs a new key.")
        return earlier
    ours = fix.experiments.filter(team=actor.team)
    if ours.count() >= limits.MAX_EXPERIMENTS:
        raise Conflict(f"Your team has reached the limit of {limits.MAX_EXPERIMENTS:,} experiments on one fix.")
    if any(privacy.free_fields([draft])):
        privacy.redact_layers([draft], fix.incident, actor)
    if actor.team.pk == fix.team_id:  # they are seen as far as the fix is, like its verdict
        experiment = store_experiment(actor, fix, draft, key, None, Visibility.HUB)
        reassess(actor, fix)
        return experiment
    shared = ours.filter(visibility=Visibility.HUB).exists()
    return store_experiment(actor, fix, draft, key, actor.team.slug, Visibility.HUB if shared else Visibility.TEAM)


def store_experiment(
    actor: Actor,
    fix: Fix,
    draft: ExperimentDraft,
    key: str,
    replicator: str | None,
    visibility: Visibility,
    earlier_number: int | None = None,
) -> Experiment:
    """Stores a redacted draft under a key that is free. The caller holds the incident's lock, and reassesses."""
    fields = draft.model_dump(mode="json", include=set(ExperimentDraft.model_fields))
    whose = {"team": actor.team, "author": actor.name, "visibility": visibility, "replicator": replicator}
    number = None
    if draft.attempt and not draft.simulated:
        number = _attempt_number(actor.team, fix, replicator, earlier_number or 1)
    return fix.experiments.create(key=key, attempt_number=number, **fields, **whose)


def _attempt_number(team: Team, fix: Fix, replicator: str | None, at_least: int) -> int:
    """A fix keeps its number. No number is given twice, not even to a fix that was deleted and is imported again."""
    numbered = fix.experiments.filter(team=team, replicator=replicator).exclude(attempt_number=None)
    if number := numbered.values_list("attempt_number", flat=True).first():
        return number
    if replicator is not None and team.pk == fix.team_id:  # another hub's team made the attempt
        return at_least
    attempts = Attempts.objects.get_or_create(incident=fix.incident, team=team)[0]
    attempts.count = max(attempts.count + 1, at_least)
    attempts.save(update_fields=["count"])
    return attempts.count


@transaction.atomic
def withdraw_experiment(actor: Actor, experiment: Experiment, withdrawal: Withdrawal) -> Experiment:
    """For good. Withdrawing it again changes nothing, so that a request can be repeated."""
    fix = lock_layer(actor, experiment.fix)
    experiment = fix.experiments.get(pk=experiment.pk)
    if not experiment.was_run_by(actor.team):
        raise Forbidden("Another team ran this experiment, and only that team can withdraw it.")
    withdrawal.check("The withdrawal")
    if experiment.withdrawn_at is None:
        privacy.redact_layers([withdrawal], fix.incident, actor)
        store_withdrawal(actor, experiment, withdrawal, timezone.now())
        if experiment.replicator is None:
            reassess(actor, fix)
    return experiment


def store_withdrawal(actor: Actor, experiment: Experiment, redacted: Withdrawal, at: datetime) -> None:
    """The caller holds the incident's lock, and reassesses."""
    experiment.withdrawn_at, experiment.withdrawn_by, experiment.withdrawal_reason = at, actor.name, redacted.reason
    experiment.save(update_fields=["withdrawn_at", "withdrawn_by", "withdrawal_reason", "updated_at"])
    actor.record("fix.experiment_withdrawn", experiment.fix.uid, experiment=experiment.uid)


def reassess(actor: Actor, fix: Fix) -> None:
    found = experiments.assess(fix.experiments.filter(replicator=None))
    if found.verdict != fix.verdict:
        events.record(actor, "fix.verdict_changed", fix.uid, fix.incident, verdict=found.verdict, was=fix.verdict)
    if found.lost_since and not fix.assessment.get("lost_since"):
        events.record(actor, "fix.verdict_lost", fix.uid, fix.incident, since_experiment=found.lost_since.experiment)
    fix.verdict, fix.assessment = found.verdict, found.model_dump(mode="json")
    fix.save(update_fields=["verdict", "assessment", "updated_at"])


def reassess_stored(fix_id: int) -> None:
    """For a fix that an earlier release judged."""
    stored = Fix.objects.filter(pk=fix_id)
    if (fix := stored.first()) and lock_incident(fix.incident_id) and (fix := stored.first()):
        reassess(Actor.of_job(fix.team, HUB), fix)


@transaction.atomic
def share_replication(actor: Actor, fix: Fix, visibility: Visibility) -> None:
    """All of a team's experiments on a fix, or none, so that it cannot show only those that it likes."""
    fix = lock_layer(actor, fix)
    if actor.team.pk == fix.team_id:
        raise Forbidden("Your own experiments are seen by whoever sees your fix, since its verdict rests on them.")
    fix.experiments.filter(team=actor.team).update(visibility=visibility)
    actor.record("replication.visibility", fix.uid, visibility=visibility)
