"""A problem's counts, and whether it has regressed."""

from django.db.models import Count, Max, Min, OuterRef, QuerySet, Subquery
from django.utils import timezone

from apps.core import locks
from apps.incidents.groups import Problem
from apps.incidents.models import Incident, Occurrence, happened_at
from apps.taxonomy.models import Resolution
from apps.teams.models import Team


def of_team(team: Team) -> QuerySet[Problem]:
    """Each with the `title` and the id of its first `incident`. They are not stored, since text can be hidden."""
    first = Incident.objects.filter(recurrence__problem=OuterRef("pk")).order_by("pk")
    rows = Problem.objects.filter(team=team).select_related("project__team", "resolution__fix__incident")
    return rows.annotate(title=Subquery(first.values("title")[:1]), incident=Subquery(first.values("uid")[:1]))


def lock(project_id: int) -> None:
    """Every change to a project's problems takes this lock, after any incident's."""
    locks.lock("problems", project_id)


def create(first: Incident) -> Problem:
    now = timezone.now()
    return Problem.objects.create(team_id=first.team_id, project_id=first.project_id, first_seen=now, last_seen=now)


def count(problem: Problem, occurrence: Occurrence) -> None:
    """Adds one, without reading all the others."""
    seen = min(occurrence.started_at or occurrence.created_at, occurrence.created_at)
    known = [problem.first_seen, problem.last_seen] if problem.occurrences else []
    problem.first_seen, problem.last_seen = min([seen, *known]), max([seen, *known])
    problem.occurrences += 1
    _save(problem)


def recount(problem: Problem) -> None:
    """Deletes a problem that has no incident left."""
    rows = Occurrence.objects.filter(incident__recurrence__problem=problem)
    totals = rows.aggregate(occurrences=Count("pk"), first_seen=Min(happened_at()), last_seen=Max(happened_at()))
    if totals["occurrences"]:
        problem.occurrences, problem.first_seen, problem.last_seen = totals.values()
        _save(problem)
    elif not problem.recurrences.exists():
        problem.delete()


def _save(problem: Problem) -> None:
    if problem.state != Problem.State.OPEN:
        # By when the run happened, so that importing old runs reopens nothing.
        came_back = problem.last_seen > Resolution.objects.get(problem=problem).resolved_at
        problem.state = Problem.State.REGRESSED if came_back else Problem.State.RESOLVED
    problem.save()
