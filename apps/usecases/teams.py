"""Creating a team, switching between one's teams, and a team's LLM budget."""

from django.db import transaction

from apps.core import locks
from apps.core.errors import Conflict
from apps.llm.models import Budget
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Membership, Project, Role, Team, User


@transaction.atomic
def ensure_team(name: str) -> Team:
    """A new team is owned by the administrators, so that somebody can see what its tokens upload."""
    if not claim_team_name(slug := projects.slug(name)):
        if (team := Team.objects.get(slug=slug)).deleted_at:
            raise Conflict(f"The team {team} is being deleted.")
        return team
    team = Team.objects.create(slug=slug)
    for user in User.objects.filter(is_administrator=True):
        Membership.objects.create(team=team, user=user, role=Role.OWNER)
        Actor.operator(team).record("member.added", user.email, role=Role.OWNER)
    return team


def claim_team_name(slug: str) -> bool:
    """Whether it is free. If it was another team's former name, it stops leading there."""
    locks.lock("team names")
    for team in Team.objects.filter(former_slugs__contains=[slug]):
        team.former_slugs.remove(slug)
        team.save(update_fields=["former_slugs"])
    return not Team.objects.filter(slug=slug).exists()


def ensure_project(name: str) -> Project:
    team, project = projects.split_name(name)
    if found := projects.find(name):
        return found
    renamed = Team.objects.filter(former_slugs__contains=[team], deleted_at=None).first()
    return Project.objects.get_or_create(team=renamed or ensure_team(team), slug=project)[0]


def switch_team(user: User, team: Team) -> None:
    User.objects.filter(pk=user.pk).update(active_team=team)


@transaction.atomic
def set_budget(actor: Actor, monthly_tokens: int | None) -> None:
    """None is the hub's default."""
    if monthly_tokens is None:
        Budget.objects.filter(team=actor.team).delete()
    else:
        Budget.objects.update_or_create(team=actor.team, defaults={"monthly_tokens": monthly_tokens})
    actor.record("team.budget", actor.team.slug, monthly_tokens=monthly_tokens)
