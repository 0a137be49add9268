"""Keeps a problem's counts, title and state true to its incidents."""

from django.db.models import Count, Exists, Max, Min, OuterRef

from apps.core import locks
from apps.incidents.groups import Problem, Recurrence
from apps.jobs.kinds import RECOUNT_PROBLEM
from apps.problems import states
from apps.problems.states import Sighting, State

LARGE = 1000  # occurrences
RECOUNT_SECONDS = 30

HAS_INCIDENTS = Exists(Recurrence.objects.filter(fingerprint=OuterRef("pk")))


def lock(project_id: int) -> None:
    """Every change to a project's problems takes this lock, after any incident's."""
    locks.lock("problems", project_id)


def add(problem: Problem, seen: Sighting) -> None:
    """One occurrence, without reading all the others."""
    known = [problem.first_seen, problem.last_seen] if problem.occurrences else []
    problem.first_seen, problem.last_seen = min([seen.at, *known]), max([seen.at, *known])
    problem.occurrences += 1
    if problem.state == State.RESOLVED and (triage := states.triage_of(problem)):
        problem.state = State.REGRESSED if states.any_regresses(triage, [seen]) else State.RESOLVED
    problem.save(update_fields=["first_seen", "last_seen", "occurrences", "state"])


def subtract(problem: Problem, occurrences: int) -> None:
    """Runs go one at a time, so a large problem's dates and state are put right later, for many at once."""
    problem.occurrences -= occurrences
    if problem.occurrences < LARGE or problem.fingerprints.filter(~HAS_INCIDENTS).exists():
        recount(problem)
    else:
        problem.save(update_fields=["occurrences"])
        RECOUNT_PROBLEM.debounce(problem.team_id, problem.pk, RECOUNT_SECONDS)


def recount(problem: Problem) -> None:
    """Deletes a problem that has no incident left. A title's words go with the last incident that had them."""
    problem.fingerprints.filter(~HAS_INCIDENTS).delete()
    if not problem.recurrences.exists():
        problem.delete()
        return
    problem.parts.filter(own_fingerprints=None).update(title="", hub_title="")
    runs = states.runs_of(problem.recurrences.all())
    totals = runs.aggregate(occurrences=Count("pk"), first_seen=Min("happened_at"), last_seen=Max("happened_at"))
    if totals["occurrences"]:
        problem.occurrences, problem.first_seen, problem.last_seen = totals.values()
    problem.state = states.state_of(problem)
    _name(problem)
    problem.save()


def _name(problem: Problem) -> None:
    """After its commonest fault. One that took in others keeps its own name."""
    sized = problem.fingerprints.annotate(size=Count("recurrences")).order_by("-size", "pk")
    main = sized.filter(origin=problem).first() or sized[0]
    if problem.title_source != Problem.TitleSource.PERSON and main.title != problem.hub_title:
        problem.title, problem.title_source = main.title, Problem.TitleSource.HUB
    problem.hub_title, problem.kind = main.title, main.kind
