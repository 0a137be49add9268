"""A problem's life: opened, resolved, regressed, merged and split."""

from collections.abc import Sequence
from datetime import datetime

from django.db import transaction
from django.utils import timezone

from apps.core.errors import Conflict, Invalid
from apps.core.types import Json
from apps.fixes.models import Fix
from apps.history import events
from apps.incidents.groups import Problem, Recurrence
from apps.incidents.models import Incident, Occurrence
from apps.incidents.shapes import Trajectory
from apps.taxonomy import grouping, problems
from apps.taxonomy.models import Resolution
from apps.teams.access import Actor
from apps.teams.rights import Right
from apps.usecases.locking import lock_incident


def count_occurrence(actor: Actor, incident: Incident, occurrence: Occurrence, new_run: Trajectory | None) -> None:
    """A new run is grouped first. This makes the project's other uploads wait until the caller commits."""
    problems.lock(incident.project_id)
    if new_run:
        grouping.group(incident, new_run)
    if problem := Problem.objects.filter(recurrences__incident=incident).first():
        is_new, state = not problem.occurrences, problem.state
        problems.count(problem, occurrence)
        if is_new or problem.state != state:
            events.record(actor, f"problem.{'opened' if is_new else problem.state}", problem.uid, problem)


def regroup(actor: Actor, incident: Incident, trajectory: Trajectory) -> None:
    """After its steps have changed. An incident that is alone in its problem stays there, so the id holds."""
    problems.lock(incident.project_id)
    if Recurrence.objects.filter(problem__recurrences__incident=incident).exclude(incident=incident).exists():
        grouping.ungroup(incident)
        problem = grouping.group(incident, trajectory)
        if not problem.occurrences:
            events.record(actor, "problem.opened", problem.uid, problem)
        recount(actor, problem)


@transaction.atomic
def resolve_problem(actor: Actor, problem: Problem, fix: Fix | None, at: datetime | None = None) -> None:
    if fix and not (lock_incident(fix.incident_id) and Fix.objects.filter(pk=fix.pk).exists()):
        raise Conflict("The fix was deleted a moment ago.")
    problem = _lock(actor, problem)
    resolution = {"fix": fix, "author": actor.name, "resolved_at": at or timezone.now()}
    Resolution.objects.update_or_create(problem=problem, defaults=resolution)
    problem.state = Problem.State.RESOLVED
    _record(actor, "problem.resolved", problem, fix=fix and fix.uid)
    recount(actor, problem)


@transaction.atomic
def reopen_problem(actor: Actor, problem: Problem) -> None:
    problem = _lock(actor, problem)
    Resolution.objects.filter(problem=problem).delete()
    problem.state = Problem.State.OPEN
    problem.save()
    _record(actor, "problem.reopened", problem)


@transaction.atomic
def merge_problems(actor: Actor, problem: Problem, others: Sequence[Problem]) -> None:
    """Later runs like any of theirs join it too."""
    problem = _lock(actor, problem)
    if any(other.project_id != problem.project_id for other in others):
        raise Invalid("Only problems of one project can be merged.")
    gone = Problem.objects.filter(pk__in=[other.pk for other in others]).exclude(pk=problem.pk)
    Recurrence.objects.filter(problem__in=gone).update(problem=problem)
    actor.team.events.filter(problem__in=gone).update(problem=problem)
    gone.delete()
    _record(actor, "problem.merged", problem, others=[other.uid for other in others])
    recount(actor, problem)


@transaction.atomic
def split_problem(actor: Actor, problem: Problem, incidents: Sequence[str]) -> Problem:
    """Moves these incidents to a new problem. A fingerprint that both parts have stays with the old one."""
    problem = _lock(actor, problem)
    leaving = problem.recurrences.filter(incident__uid__in=incidents)
    staying = problem.recurrences.exclude(incident__uid__in=incidents)
    if not incidents or leaving.count() != len(set(incidents)):
        raise Invalid("Each incident to split off must be one of this problem's.")
    if not staying.exists():
        raise Invalid("At least one incident must stay in the problem.")
    leaving.filter(fingerprint__in=staying.values("fingerprint")).update(fingerprint=None)
    new = problems.create(leaving[0].incident)
    leaving.update(problem=new)
    problems.recount(new)
    _record(actor, "problem.split", problem, new=new.uid)
    recount(actor, problem)
    events.record(actor, "problem.opened", new.uid, new)
    return new


def _lock(actor: Actor, problem: Problem) -> Problem:
    problems.lock(problem.project_id)
    if (current := Problem.objects.filter(pk=problem.pk).first()) is None:
        raise Conflict("The problem was merged or deleted a moment ago.")
    actor.require(Right.WRITE, current.project)
    return current


def recount(actor: Actor, problem: Problem) -> None:
    state = problem.state
    problems.recount(problem)
    if problem.state != state:
        events.record(actor, f"problem.{problem.state}", problem.uid, problem)


def _record(actor: Actor, action: str, problem: Problem, **details: Json) -> None:
    events.record(actor, action, problem.uid, problem, **details)
    actor.record(action, problem.uid, **details)
