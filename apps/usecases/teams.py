"""Creating a team, switching between one's teams, and a team's LLM budget."""

from django.db import transaction

from apps.llm.models import Budget
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Membership, Project, Role, Team, User


@transaction.atomic
def ensure_team(name: str) -> Team:
    """A new team is owned by the administrators, so that somebody can see what its tokens upload."""
    team, created = Team.objects.get_or_create(slug=projects.slug(name))
    if created:
        for user in User.objects.filter(is_administrator=True):
            Membership.objects.create(team=team, user=user, role=Role.OWNER)
    return team


def ensure_project(name: str) -> Project:
    team, project = projects.split_name(name)
    return projects.find(name) or Project.objects.get_or_create(team=ensure_team(team), slug=project)[0]


def switch_team(user: User, team: Team) -> None:
    User.objects.filter(pk=user.pk).update(active_team=team)


def set_budget(actor: Actor, monthly_tokens: int) -> None:
    Budget.objects.update_or_create(team=actor.team, defaults={"monthly_tokens": monthly_tokens})
    actor.record("team.budget", actor.team.slug, monthly_tokens=monthly_tokens)
