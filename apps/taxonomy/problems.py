"""A problem's life: counted, resolved, regressed, merged and split."""

from collections.abc import Sequence
from datetime import datetime

from django.db import transaction
from django.db.models import Count, Max, Min, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce, Least
from django.utils import timezone

from apps.core.errors import Conflict, Invalid
from apps.fixes.models import Fix
from apps.incidents.groups import Problem, Recurrence
from apps.incidents.models import Incident, Occurrence
from apps.jobs.queue import take_turns
from apps.taxonomy.models import Resolution
from apps.teams.access import Actor
from apps.teams.models import Team
from apps.teams.rights import Right

# When a run happened. A sender's clock can be wrong, but no run happens after its upload.
SEEN_AT = Least(Coalesce("started_at", "created_at"), "created_at")


def of_team(team: Team) -> QuerySet[Problem]:
    """Each with the `title` and the id of its first `incident`. They are not stored, since text can be hidden."""
    first = Incident.objects.filter(recurrence__problem=OuterRef("pk")).order_by("pk")
    rows = Problem.objects.filter(team=team).select_related("project__team", "resolution__fix__incident")
    return rows.annotate(title=Subquery(first.values("title")[:1]), incident=Subquery(first.values("uid")[:1]))


def hold(project_id: int) -> None:
    """Every change to a project's problems takes this lock, after any incident's."""
    take_turns("problems", project_id)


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
    totals = rows.aggregate(occurrences=Count("pk"), first_seen=Min(SEEN_AT), last_seen=Max(SEEN_AT))
    if totals["occurrences"]:
        problem.occurrences, problem.first_seen, problem.last_seen = totals.values()
        _save(problem)
    elif not problem.recurrences.exists():
        problem.delete()


def has_regressed(resolved_at: datetime, last_seen: datetime) -> bool:
    """By when the run happened, so that importing old runs reopens nothing."""
    return last_seen > resolved_at


@transaction.atomic
def resolve(actor: Actor, problem: Problem, fix: Fix | None) -> None:
    _lock(actor, problem)
    resolution = {"fix": fix, "author": actor.name, "resolved_at": timezone.now()}
    Resolution.objects.update_or_create(problem=problem, defaults=resolution)
    problem.state = Problem.State.RESOLVED
    problem.save()
    actor.record("problem.resolved", problem.uid, fix=fix and fix.uid)


@transaction.atomic
def reopen(actor: Actor, problem: Problem) -> None:
    _lock(actor, problem)
    Resolution.objects.filter(problem=problem).delete()
    problem.state = Problem.State.OPEN
    problem.save()
    actor.record("problem.reopened", problem.uid)


@transaction.atomic
def merge(actor: Actor, problem: Problem, others: Sequence[Problem]) -> None:
    """Later runs like any of theirs join it too."""
    _lock(actor, problem)
    if any(other.project_id != problem.project_id for other in others):
        raise Invalid("Only problems of one project can be merged.")
    gone = Problem.objects.filter(pk__in=[other.pk for other in others]).exclude(pk=problem.pk)
    Recurrence.objects.filter(problem__in=gone).update(problem=problem)
    gone.delete()
    recount(problem)
    actor.record("problem.merged", problem.uid, others=[other.uid for other in others])


@transaction.atomic
def split(actor: Actor, problem: Problem, incidents: Sequence[str]) -> Problem:
    """Moves these incidents to a new problem. A fingerprint that both parts have stays with the old one."""
    _lock(actor, problem)
    leaving = problem.recurrences.filter(incident__uid__in=incidents)
    staying = problem.recurrences.exclude(incident__uid__in=incidents)
    if not incidents or leaving.count() != len(set(incidents)):
        raise Invalid("Each incident to split off must be one of this problem's.")
    if not staying.exists():
        raise Invalid("At least one incident must stay in the problem.")
    leaving.filter(fingerprint__in=staying.values("fingerprint")).update(fingerprint=None)
    new = create(leaving[0].incident)
    leaving.update(problem=new)
    recount(problem)
    recount(new)
    actor.record("problem.split", problem.uid, new=new.uid)
    return new


def _lock(actor: Actor, problem: Problem) -> None:
    actor.require(Right.WRITE, problem.project)
    hold(problem.project_id)
    try:
        problem.refresh_from_db()
    except Problem.DoesNotExist:
        raise Conflict("The problem was merged or deleted a moment ago.") from None


def _save(problem: Problem) -> None:
    if problem.state != Problem.State.OPEN:
        came_back = has_regressed(Resolution.objects.get(problem=problem).resolved_at, problem.last_seen)
        problem.state = Problem.State.REGRESSED if came_back else Problem.State.RESOLVED
    problem.save()
