"""What the hub's administrator does to teams. None of it shows an incident, and all of it is audited."""

from django.db import transaction
from django.utils import timezone

from apps.core.errors import Conflict
from apps.fixes.models import Experiment
from apps.jobs import kinds
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Membership, Role, Team, User
from apps.teams.rights import Right
from apps.usecases import members, retention
from apps.usecases.teams import claim_team_name


@transaction.atomic
def create_team(administrator: User, name: str, owner: str | None = None) -> tuple[Team, str]:
    """Also returns the code that invites its first owner. The administrator is not in it."""
    if not claim_team_name(slug := projects.slug(name)):
        raise Conflict(f"There is a team {slug} already.")
    actor = Actor.administrator(administrator, Team.objects.create(slug=slug))
    actor.record("team.created", slug)
    return actor.team, members.invite(actor, Role.OWNER, owner)


@transaction.atomic
def rename_team(actor: Actor, name: str) -> Team:
    """Its tokens work as before, and its own scripts may use the old name until another team takes it."""
    actor.require(Right.MANAGE_TEAM)
    slug = projects.slug(name)
    if not claim_team_name(slug) and slug != actor.team.slug:
        raise Conflict(f"There is a team {slug} already.")
    team = _lock(actor)
    if (old := team.slug) != slug:
        team.slug, team.first_slug, team.former_slugs = slug, team.first_slug or old, [*team.former_slugs, old]
        team.save()
        Experiment.objects.filter(team=team, replicator=old).exclude(fix__team=team).update(replicator=slug)
        actor.record("team.renamed", slug, was=old)
    return team


@transaction.atomic
def start_deleting_team(actor: Actor) -> None:
    """Nobody gets in from now on. What it holds goes in the background."""
    actor.require(Right.MANAGE_TEAM)
    team = _lock(actor)
    team.deleted_at = timezone.now()
    team.save(update_fields=["deleted_at"])
    retention.shut_out(team)
    kinds.EMPTY_TEAM.enqueue(team.pk, [team.pk])


@transaction.atomic
def join_team(administrator: User, team: Team, role: Role) -> None:
    actor = Actor.administrator(administrator, team)
    _, created = Membership.objects.get_or_create(team=_lock(actor), user=administrator, defaults={"role": role})
    if not created:
        raise Conflict(f"You are in {team} already.")
    actor.record("member.administrator_joined", administrator.email, role=role)


@transaction.atomic
def map_group(actor: Actor, group: str, role: Role | None) -> None:
    """With no role, the group no longer counts. Each person's teams follow when they next sign in."""
    actor.require(Right.MANAGE_TEAM)
    mappings = _lock(actor).group_mappings
    if role:
        mappings.update_or_create(group=group, defaults={"role": role})
    else:
        mappings.filter(group=group).delete()
    actor.record("team.group_mapped", actor.team.slug, group=group, role=role)


def _lock(actor: Actor) -> Team:
    if team := Team.objects.select_for_update(no_key=True).filter(pk=actor.team.pk, deleted_at=None).first():
        return team
    raise Conflict("The team is being deleted.")
