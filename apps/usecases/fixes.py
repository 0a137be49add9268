"""Adding, sharing and deleting fixes."""

from django.db import transaction
from django.utils import timezone

from apps.fixes.drafts import FixDraft
from apps.fixes.models import Fix
from apps.incidents import privacy
from apps.incidents.models import Diagnosis, Incident
from apps.teams.access import Actor
from apps.teams.models import Team, Visibility
from apps.usecases.experiments import reassess
from apps.usecases.locking import lock_own_layer, lock_to_add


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
    """Its own team's experiments go with it. Each other team keeps its own, under a private fix without its text."""
    summary = f"A fix by {fix.team} that we tested, and that they deleted on {timezone.now():%-d %b %Y}."
    for team in Team.objects.filter(pk__in=fix.experiments.values("team")).exclude(pk=fix.team_id):
        there = Actor.of_job(team, f"team {fix.team}")
        kept = fix.incident.fixes.create(team=team, visibility=Visibility.TEAM, author=there.name, summary=summary)
        fix.experiments.filter(team=team).update(fix=kept, replicator=None, visibility=Visibility.HUB)
        reassess(there, kept)
        there.record("fix.experiments_kept", kept.uid)
    fix.delete()


def store_fix(
    actor: Actor, incident: Incident, draft: FixDraft, visibility: Visibility, diagnosis: Diagnosis | None
) -> Fix:
    """Adds a redacted draft to a locked incident, unless the team has proposed the same before."""
    visibility = Visibility.TEAM if diagnosis and not diagnosis.is_shared else visibility
    content = {"team": actor.team, "summary": draft.summary, "change": draft.change}
    return incident.fixes.filter(**content).first() or incident.fixes.create(
        **content, visibility=visibility, author=actor.name, diagnosis=diagnosis
    )
