"""One diagnosis for a whole problem."""

from django.db import transaction

from apps.core.errors import Conflict, Invalid
from apps.incidents.drafts import DiagnosisDraft, State
from apps.incidents.groups import Problem
from apps.incidents.models import Diagnosis
from apps.problems import details
from apps.teams.access import Actor
from apps.teams.models import Visibility
from apps.teams.rights import Right
from apps.usecases.diagnoses import add_diagnosis, review_diagnosis
from apps.usecases.problems import lock_problem, record


@transaction.atomic
def confirm_for_problem(actor: Actor, problem: Problem, diagnosis: Diagnosis) -> Diagnosis:
    """It is confirmed for its own incident too. The other incidents show it, and keep their own."""
    diagnosis = review_diagnosis(actor, diagnosis, State.CONFIRMED)
    problem = lock_problem(actor, problem)
    if not problem.recurrences.filter(incident=diagnosis.incident_id).exists():
        raise Invalid("The diagnosis must be of one of this problem's incidents.")
    problem.diagnosis = diagnosis
    problem.save(update_fields=["diagnosis"])
    record(actor, "problem.diagnosed", problem)
    return diagnosis


@transaction.atomic
def diagnose_problem(actor: Actor, problem: Problem, explanation: str) -> Diagnosis:
    """It is written on a typical incident. Like the problem, only the team sees it."""
    actor.require(Right.WRITE, problem.project)
    if not (members := details.most_typical(problem)):
        raise Conflict("The problem was merged or deleted a moment ago.")
    # An incident has one confirmed diagnosis, and a person's should neither be displaced nor lose its step.
    confirmed = Diagnosis.objects.filter(incident__in=[member.pk for member in members], state=State.CONFIRMED)
    blamed = dict(confirmed.values_list("incident", "position"))
    replaced = confirmed.filter(pk=problem.diagnosis_id or 0).values_list("incident", flat=True).first()
    member = min(members, key=lambda each: (each.pk != replaced, each.pk in blamed))
    # The locator learns from a confirmed step, so the hub's mere guess must not become one.
    position = blamed.get(member.pk, member.position if member.is_sure else None)
    draft = DiagnosisDraft(explanation=explanation, position=position)
    return confirm_for_problem(actor, problem, add_diagnosis(actor, member.incident, draft, Visibility.TEAM))


@transaction.atomic
def clear_problem_diagnosis(actor: Actor, problem: Problem) -> None:
    """It stays with its own incident."""
    problem = lock_problem(actor, problem)
    if problem.diagnosis_id:
        problem.diagnosis = None
        problem.save(update_fields=["diagnosis"])
        record(actor, "problem.undiagnosed", problem)
