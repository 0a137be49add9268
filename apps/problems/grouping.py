"""Which problem a fault belongs to. Callers hold the lock on the project's problems."""

from collections import defaultdict

from django.db.models import QuerySet
from django.utils import timezone

from apps.core import prepared
from apps.incidents.groups import Fingerprint, Problem, Recurrence
from apps.incidents.models import Incident
from apps.problems import splits
from apps.problems.faults import Fault
from apps.taxonomy import mistakes
from apps.teams.models import Project

# The newest runs on each side of a split, with which a new one is compared.
COMPARED_RUNS = 300


def group(incident: Incident, fault: Fault) -> Problem:
    fingerprint = home_of(fault) or add_fingerprint(new_problem(incident.project), fault)
    member = Recurrence(incident=incident, problem=fingerprint.problem, fingerprint=fingerprint)
    fault.write_to(member)
    prepared.insert(member)
    return fingerprint.problem


def home_of(fault: Fault) -> Fingerprint | None:
    broad = usual_home(fault.digest)
    if not (narrow := {row.pk: row for row in _narrow(fault.digest)}):
        return broad
    newest, parts = Recurrence.objects.order_by("-incident"), defaultdict(list)
    for part, terms in newest.filter(fingerprint__in=narrow).values_list("fingerprint", "terms")[:COMPARED_RUNS]:
        parts[part].append(set(terms))
    rest = newest.filter(fingerprint=broad).values_list("terms", flat=True)[:COMPARED_RUNS]
    like = splits.part_for(fault.terms, parts, set[int]().union(*rest))
    return narrow[like] if like else broad


def usual_home(digest: str, *, or_outdated: bool = True) -> Fingerprint | None:
    """Of several problems with one fault, that which people have decided on, so that it regresses. Else the oldest."""
    homes = (row for row in _broad(digest) if or_outdated or row.problem.grouping != Problem.Grouping.OUTDATED)
    return min(homes, key=lambda row: (row.problem.grouping != Problem.Grouping.REVIEWED, row.pk), default=None)


@prepared.query
def _broad(digest: str) -> QuerySet[Fingerprint]:
    return Fingerprint.objects.filter(digest=digest, is_narrow=False).select_related("problem")


@prepared.query
def _narrow(digest: str) -> QuerySet[Fingerprint]:
    return Fingerprint.objects.filter(digest=digest, is_narrow=True)


@prepared.query
def problem_of(incident_id: int) -> QuerySet[Problem]:
    return Problem.objects.filter(recurrences__incident=incident_id)


def new_problem(project: Project, **fields: object) -> Problem:
    now = timezone.now()
    return project.problems.create(team_id=project.team_id, first_seen=now, last_seen=now, **fields)


def add_fingerprint(problem: Problem, like: Fault | Fingerprint, *, is_narrow: bool = False) -> Fingerprint:
    if not problem.hub_title:
        problem.title, problem.hub_title, problem.kind = like.title, like.title, like.kind
        problem.save()
    same = {
        "digest": like.digest,
        "kind": like.kind,
        "title": like.title,
        "mistake": mistakes.of_fault(like.kind, like.title),
    }
    return problem.fingerprints.create(origin=problem, is_narrow=is_narrow, **same)
