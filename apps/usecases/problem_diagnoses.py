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
    """It is written on the most typical incident, at the step of its fault. Like the problem, only the team sees it."""
    actor.require(Right.WRITE, problem.project)
    if not (members := details.most_typical(problem)):
        raise Conflict("The problem was merged or deleted a moment ago.")
    draft = DiagnosisDraft(explanation=explanation, position=members[0].position)
    return confirm_for_problem(actor, problem, add_diagnosis(actor, members[0].incident, draft, Visibility.TEAM))


@transaction.atomic
def clear_problem_diagnosis(actor: Actor, problem: Problem) -> None:
    """It stays with its own incident."""
    problem = lock_problem(actor, problem)
    if problem.diagnosis_id:
        problem.diagnosis = None
        problem.save(update_fields=["diagnosis"])
        record(actor, "problem.undiagnosed", problem)
