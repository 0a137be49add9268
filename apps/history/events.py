from apps.core.types import Json
from apps.incidents.groups import Problem
from apps.incidents.models import Incident
from apps.teams.access import Actor
from apps.teams.models import Project


def record(actor: Actor, action: str, target: str, about: Problem | Incident | Project, **details: Json) -> None:
    """For the actor's team, which learns nothing of another team's project or problem."""
    problem = about if isinstance(about, Problem) else None
    if isinstance(about, Incident):
        problem = actor.team.problems.filter(recurrences__incident=about).first()
    own = about.pk if isinstance(about, Project) else about.project_id
    project = own if about.team_id == actor.team.pk else None
    actor.team.events.create(
        actor=actor.name,
        action=action,
        target=target,
        project_id=project,
        problem=problem,
        details=details,
        is_due=True,
    )
