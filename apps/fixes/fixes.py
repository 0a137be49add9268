"""Adding and changing fixes."""

from django.db import transaction
from django.utils import timezone

from apps.fixes import experiments
from apps.fixes.drafts import FixDraft
from apps.fixes.models import Fix
from apps.incidents import changes, privacy
from apps.incidents.models import Diagnosis, Incident
from apps.teams.access import Actor
from apps.teams.models import Team, Visibility


@transaction.atomic
def add(actor: Actor, incident: Incident, draft: FixDraft, visibility: Visibility | None = None) -> Fix:
    changes.require_may_add(actor, incident)
    incident = changes.lock(incident)
    privacy.stub_binary([draft])
    privacy.redact([draft], incident, actor)
    fix = store(actor, incident, draft, visibility or changes.default_layer_visibility(actor, incident), None)
    if visibility and fix.visibility != visibility:  # it was there already
        set_visibility(actor, fix, visibility)
    return fix


def store(
    actor: Actor, incident: Incident, draft: FixDraft, visibility: Visibility, diagnosis: Diagnosis | None
) -> Fix:
    """Store a redacted draft, unless the team has proposed the same before."""
    content = {"team": actor.team, "summary": draft.summary, "change": draft.change}
    return incident.fixes.filter(**content).first() or incident.fixes.create(
        **content, visibility=visibility, author=actor.name, diagnosis=diagnosis
    )


@transaction.atomic
def set_visibility(actor: Actor, fix: Fix, visibility: Visibility) -> None:
    changes.require_author(actor, fix, fix.incident)
    changes.lock(fix.incident)
    fix.visibility = visibility
    fix.save(update_fields=["visibility", "updated_at"])
    actor.record("fix.visibility", fix.uid, visibility=visibility)


@transaction.atomic
def delete(actor: Actor, fix: Fix) -> None:
    """Its own team's experiments go with it. Each other team keeps its own, under a private fix without its text."""
    changes.require_author(actor, fix, fix.incident)
    changes.lock(fix.incident)
    for team in Team.objects.filter(pk__in=fix.experiments.values("team")).exclude(pk=fix.team_id):
        summary = f"A fix by {actor.team} that we tested, and that they deleted on {timezone.now():%-d %b %Y}."
        kept = fix.incident.fixes.create(team=team, visibility=Visibility.TEAM, author=str(actor.team), summary=summary)
        fix.experiments.filter(team=team).update(fix=kept, replicator=None, visibility=Visibility.HUB)
        experiments.reassess(kept)
        Actor.of_job(team, f"team {actor.team}").record("fix.experiments_kept", kept.uid)
    changes.delete_layer(actor, fix, fix.incident)
