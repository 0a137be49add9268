"""Recording experiments, and keeping each fix's verdict in step with them."""

import secrets

from django.db import transaction

from apps.core import keys, limits
from apps.core.errors import Conflict, Forbidden
from apps.fixes import verdicts
from apps.fixes.drafts import ExperimentDraft
from apps.fixes.experiments import as_draft
from apps.fixes.models import Experiment, Fix
from apps.history import events
from apps.incidents import privacy
from apps.teams.access import Actor
from apps.teams.models import Visibility
from apps.usecases.locking import lock_layer

KEY_LENGTH = 32

# What makes two posts the same experiment. The rest is text, whose redaction can change in between.
IDENTITY = {"control", "treatment", "anchor", "intervention", "simulated"}


@transaction.atomic
def add_experiment(actor: Actor, fix: Fix, draft: ExperimentDraft, idempotency_key: str | None = None) -> Experiment:
    """The fix's own team moves its verdict. Another team replicates it, in private until that team shares."""
    fix = lock_layer(actor, fix)
    draft.check(fix.incident.step_count, "The experiment")
    key = keys.keyed_digest((idempotency_key or secrets.token_hex()).encode(), "experiment", actor.team.pk)[:KEY_LENGTH]
    if earlier := fix.experiments.filter(key=key).first():
        if as_draft(earlier).model_dump(include=IDENTITY) != draft.model_dump(include=IDENTITY):
            raise Conflict("This idempotency key belongs to another experiment; a new one needs a new key.")
        return earlier
    ours = fix.experiments.filter(team=actor.team)
    if ours.count() >= limits.MAX_EXPERIMENTS:
        raise Conflict(f"Your team has reached the limit of {limits.MAX_EXPERIMENTS:,} experiments on one fix.")
    if draft.note or draft.certificate:
        privacy.redact_layers([draft], fix.incident, actor)
    if actor.team.pk == fix.team_id:
        experiment = store_experiment(
            actor, fix, draft, key, None, Visibility.HUB
        )  # as far as the fix goes, like its verdict
        reassess(actor, fix)
        return experiment
    shared = ours.filter(visibility=Visibility.HUB).exists()
    return store_experiment(actor, fix, draft, key, actor.team.slug, Visibility.HUB if shared else Visibility.TEAM)


def store_experiment(
    actor: Actor, fix: Fix, draft: ExperimentDraft, key: str, replicator: str | None, visibility: Visibility
) -> Experiment:
    """Stores a redacted draft, unless its key is taken. The caller holds the incident's lock, and reassesses."""
    fields = draft.model_dump(mode="json", include=set(ExperimentDraft.model_fields))
    whose = {"team": actor.team, "author": actor.name, "visibility": visibility, "replicator": replicator}
    return fix.experiments.get_or_create(key=key, defaults=fields | whose)[0]


def reassess(actor: Actor, fix: Fix) -> None:
    found = verdicts.assess([as_draft(experiment) for experiment in fix.experiments.filter(replicator=None)])
    if found.verdict != fix.verdict:
        events.record(actor, "fix.verdict_changed", fix.uid, fix.incident, verdict=found.verdict, was=fix.verdict)
    fix.verdict, fix.assessment = found.verdict, found.model_dump(mode="json")
    fix.save(update_fields=["verdict", "assessment", "updated_at"])


@transaction.atomic
def share_replication(actor: Actor, fix: Fix, visibility: Visibility) -> None:
    """All of a team's experiments on a fix, or none, so that it cannot show only those that it likes."""
    fix = lock_layer(actor, fix)
    if actor.team.pk == fix.team_id:
        raise Forbidden("Your own experiments are seen by whoever sees your fix, since its verdict rests on them.")
    fix.experiments.filter(team=actor.team).update(visibility=visibility)
    actor.record("replication.visibility", fix.uid, visibility=visibility)
