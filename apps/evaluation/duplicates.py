"""The incidents whose labels would give a case's away."""

from collections.abc import Iterator

from django.db.models import QuerySet

from apps.diagnosis import divergence
from apps.evaluation.models import LeaveOut
from apps.incidents import storage
from apps.incidents.models import Incident
from apps.incidents.shapes import Trajectory
from apps.redaction.placeholders import PLACEHOLDER
from apps.teams.models import Team


def of_incident(team: Team, incident: Incident, trajectory: Trajectory, leave_out: LeaveOut) -> set[int]:
    """With the incident itself. A copy may be in another project, or one that another team has shared."""
    others = Incident.objects.visible_to(team).exclude(pk=incident.pk)
    # A title is the start of the goal, or else a line of the steps, so this finds all that can have the same.
    alike = others.filter(title__istartswith=_before_placeholders(incident.title))
    same_goal = alike.filter(pk__in=list(_with_goal(alike, incident.goal)))
    found = {incident.pk}
    if leave_out != LeaveOut.COPIES and incident.goal:
        found.update(same_goal.values_list("pk", flat=True))
    else:
        found.update(_copies(same_goal.filter(step_count=incident.step_count), incident, trajectory))
    if leave_out != LeaveOut.COPIES and incident.task_id:
        found.update(others.filter(project=incident.project_id, task_id=incident.task_id).values_list("pk", flat=True))
    if leave_out == LeaveOut.PROBLEM:
        found.update(others.filter(recurrence__problem__recurrences=incident.pk).values_list("pk", flat=True))
    return found


def _with_goal(incidents: QuerySet[Incident], goal: str | None) -> Iterator[int]:
    wanted = _plain(goal)
    return (pk for pk, other in incidents.values_list("pk", "goal").iterator() if _plain(other) == wanted)


def _copies(incidents: QuerySet[Incident], incident: Incident, trajectory: Trajectory) -> Iterator[int]:
    for other in incidents.iterator():
        if _plain(other.title) == _plain(incident.title):
            events = storage.read_trajectory(other).events
            if divergence.first_difference(trajectory.events, events) is None:
                yield other.pk


def _plain(text: str | None) -> str:
    """Placeholders differ between incidents by design."""
    return " ".join(PLACEHOLDER.sub(r"\g<type>", text or "").casefold().split())


def _before_placeholders(title: str) -> str:
    return title.partition("<")[0]
