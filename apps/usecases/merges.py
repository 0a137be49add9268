"""Correcting the grouping by hand: merging and splitting problems, and undoing either."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime

from django.db import transaction
from django.db.models import QuerySet

from apps.core.errors import Conflict, Invalid
from apps.history import events
from apps.incidents.groups import Fingerprint, Problem, Recurrence
from apps.problems import counts, details, grouping, states
from apps.problems.models import Merge, Triage
from apps.problems.states import State
from apps.teams.access import Actor
from apps.usecases.problems import lock_problem, record, recount


@transaction.atomic
def merge_problems(actor: Actor, problem: Problem, others: Sequence[Problem]) -> Merge | None:
    """Later runs like any of theirs join it too. None if they are all one already."""
    if any(other.project_id != problem.project_id for other in others):
        raise Invalid("Only problems of one project can be merged.")
    problem = lock_problem(actor, problem)
    held = problem.with_parts()
    if not (parts := [lock_problem(actor, other) for other in dict.fromkeys(others) if other.pk not in held]):
        return None
    urgent = min((each.state for each in (problem, *parts)), key=states.BY_URGENCY.index)
    decisions = [states.triage_of(each) for each in (problem, *parts) if each.state == urgent]
    merge = problem.merges.create(author=actor.name)
    merge.parts.set(parts)
    _take_in(problem, parts)
    if urgent == State.RESOLVED:
        _inherit(problem, _holding(problem, decisions), merge)
    elif urgent == State.IGNORED:
        _inherit(problem, _ending_first(decisions), merge)
    elif urgent != problem.state:
        _inherit(problem, decisions[0], merge)
    counts.recount(problem)
    record(actor, "problem.merged", problem, others=[part.uid for part in parts])
    return merge


@transaction.atomic
def undo_merge(actor: Actor, merge: Merge) -> list[Problem]:
    """Each part gets back its id, title, state and incidents, and the runs that have come for it since."""
    problem = lock_problem(actor, merge.problem)
    parts = list(merge.parts.order_by("pk"))
    if not problem.merges.filter(pk=merge.pk).delete()[0]:
        raise Conflict("The merge was undone a moment ago.")
    restored = []
    for part in parts:
        if (own := problem.fingerprints.filter(origin__in=part.with_parts())).exists():
            _move(own, part)
            part.merged_into = None
            part.save()
            restored.append(part)
    if not problem.recurrences.exists():
        raise Conflict("All its own incidents are gone, so nothing would be left of this problem.")
    counts.recount(problem)
    record(actor, "problem.unmerged", problem, others=[part.uid for part in restored])
    for part in restored:
        recount(actor, part)
    return restored


@transaction.atomic
def split_problem(actor: Actor, problem: Problem, incidents: Sequence[str]) -> Problem:
    """Moves these incidents to a new problem in the same state. Later runs go to the part that they are like."""
    problem = lock_problem(actor, problem)
    leaving = problem.recurrences.filter(incident__uid__in=incidents)
    staying = problem.recurrences.exclude(incident__uid__in=incidents)
    if not incidents or leaving.count() != len(set(incidents)):
        raise Invalid("Each incident to split off must be one of this problem's.")
    if not staying.exists():
        raise Invalid("At least one incident must stay in the problem.")
    new = grouping.new_problem(problem.project, grouping=Problem.Grouping.REVIEWED, split_from=problem)
    new.diagnosis_id = problem.diagnosis_id  # it holds for the part that has its incident
    new.assignee_id = problem.assignee_id
    for old in problem.fingerprints.filter(pk__in=leaving.values("fingerprint")):
        is_narrow = old.is_narrow or staying.filter(fingerprint=old).exists()
        own = grouping.add_fingerprint(new, old, is_narrow=is_narrow)
        leaving.filter(fingerprint=old).update(problem=new, fingerprint=own)
    _inherit(new, states.triage_of(problem), None)
    counts.recount(new)
    record(actor, "problem.split", problem, new=new.uid)
    recount(actor, problem)
    events.record(actor, "problem.opened", new.uid, new)
    return new


@transaction.atomic
def undo_split(actor: Actor, part: Problem) -> Problem:
    """Its incidents go back, and the problem that they came from keeps its state. Returns that."""
    part = lock_problem(actor, part)
    source = part.split_from and actor.team.problems.find(part.split_from.uid)
    if source is None or source == part:
        raise Conflict("This problem was not split off from another that is still there.")
    source = lock_problem(actor, source)
    _take_in(source, [part])
    record(actor, "problem.rejoined", source, others=[part.uid])
    recount(actor, source)
    return source


def _take_in(problem: Problem, parts: list[Problem]) -> None:
    """The caller saves the problem."""
    problem.diagnosis = next(filter(None, map(details.confirmed_for, (problem, *parts))), None)
    for kept in ("assignee_id", "ticket"):
        setattr(problem, kept, next(filter(None, (getattr(each, kept) for each in (problem, *parts))), None))
    _move(Fingerprint.objects.filter(problem__in=parts), problem)
    Problem.objects.filter(pk__in=[part.pk for part in parts]).update(merged_into=problem)


def _move(fingerprints: QuerySet[Fingerprint], problem: Problem) -> None:
    Recurrence.objects.filter(fingerprint__in=fingerprints).update(problem=problem)
    fingerprints.update(problem=problem)


def _holding(merged: Problem, resolutions: list[Triage | None]) -> Triage:
    """Of the parts' resolutions, the first that holds for all their runs. If none does, it is resolved from now."""
    seen, known = list(states.sightings(merged.recurrences.all())), list(filter(None, resolutions))
    from_now = Triage(state=State.RESOLVED, author=known[0].author, fix_id=known[0].fix_id)
    return next((triage for triage in known if not states.any_regresses(triage, seen)), from_now)


def _ending_first(ignored: list[Triage | None]) -> Triage:
    """Of the decisions to ignore the parts: the earliest date, else the lowest limit, else for good."""
    never = datetime.max.replace(tzinfo=UTC)
    return min(filter(None, ignored), key=lambda triage: (triage.until or never, triage.until_weekly or math.inf))


def _inherit(problem: Problem, triage: Triage | None, merge: Merge | None) -> None:
    """A copy, with its author and its time."""
    triage = triage or Triage(state=State.OPEN)
    triage.pk, triage.problem, triage.merge = None, problem, merge
    triage.save(force_insert=True)
