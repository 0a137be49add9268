from apps.core.types import Json
from apps.incidents.groups import Problem
from apps.incidents.models import Incident
from apps.teams.access import Actor


def record(actor: Actor, action: str, target: str, about: Problem | Incident, **details: Json) -> None:
    """For the actor's team, which learns nothing of another team's project or problem."""
    problem = about if isinstance(about, Problem) else actor.team.problems.filter(recurrences__incident=about).first()
    project = about.project_id if about.team_id == actor.team.pk else None
    actor.team.events.create(
        actor=actor.name, action=action, target=target, project_id=project, problem=problem, details=details
    )
