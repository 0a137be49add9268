"""The incidents that have something to teach, and the fault of each as one team may know it.

A problem never leaves its team. So a team's own incident goes by its problem, and any other by its signature.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, F, OrderBy, OuterRef, Q, QuerySet, Window
from django.db.models.functions import RowNumber

from apps.contrast.findings import Finding
from apps.core import prepared
from apps.fixes.models import Fix, Verdict
from apps.incidents.drafts import LEADS, State
from apps.incidents.groups import Fingerprint, Problem, Recurrence
from apps.incidents.models import Diagnosis, Incident
from apps.lessons.models import Signature
from apps.problems import faults
from apps.teams.models import Team

# In place of a project's id, in a digest that is the same for all.
EVERY_PROJECT = 0

# Of the incidents that a fault's digest finds: from one problem or one foreign project, and in all.
FROM_EACH, BY_FAULT = 4, 40


@dataclass(frozen=True)
class Kin:
    """The incidents whose lessons merge: a problem, those of a foreign project with one signature, or one alone."""

    problem: int | None = None
    project: int | None = None
    digest: str | None = None
    incident: int | None = None

    @property
    def condition(self) -> Q:
        paths = {
            "recurrence__problem": self.problem,
            "project": self.project,
            "signature__digest": self.digest,
            "pk": self.incident,
        }
        return Q(**{path: value for path, value in paths.items() if value is not None})


@dataclass(frozen=True)
class Fault:
    kin: Kin
    digest: str = ""
    keyed_by: int = EVERY_PROJECT
    kind: str = ""
    position: int | None = None
    probability: float = 0
    problem: Problem | None = None  # if it is the reader's, and stands for one fault

    def is_that_of(self, finding: Finding) -> bool:
        return self.digest == faults.digest_of(finding.fingerprint, self.keyed_by)


def among(incidents: QuerySet[Incident], team: Team) -> QuerySet[Incident]:
    """Those with a diagnosis that explains, or a fix, which the team may see."""
    explained = Diagnosis.objects.visible_to(team).causes().exclude(method__in=LEADS)
    fixed = Fix.objects.visible_to(team)
    # As `IN`, each list would be read again for every incident once it outgrew Postgres's working memory.
    return incidents.filter(
        Exists(explained.filter(incident=OuterRef("pk"))) | Exists(fixed.filter(incident=OuterRef("pk")))
    )


@prepared.query
def teaching(incidents: Collection[int], team: Team) -> QuerySet[Incident, int]:
    return among(Incident.objects.listed_for(team).filter(pk__in=incidents), team).values_list("pk", flat=True)


def within(incidents: QuerySet[Incident], kins: Collection[Kin]) -> QuerySet[Incident]:
    return incidents.filter(Q(*(kin.condition for kin in kins), _connector=Q.OR)) if kins else incidents.none()


def faults_of(incidents: Collection[int], team: Team) -> dict[int, Fault]:
    found = {pk: Fault(Kin(incident=pk)) for pk in incidents}
    own = _own_places(incidents, team)
    for row in _foreign_signatures(found.keys() - {member.pk for member in own}, team):
        kin = found[row.pk].kin if row.kind in faults.VAGUE else Kin(project=row.project, digest=row.digest)
        found[row.pk] = Fault(kin, row.digest, EVERY_PROJECT, row.kind, row.position, row.probability)
    for member in own:
        problem = member.problem if is_one_fault(member.problem) else None
        found[member.pk] = Fault(
            Kin(problem=problem.pk) if problem else found[member.pk].kin,
            member.fingerprint.digest,
            member.problem.project_id,
            member.fingerprint.kind,
            member.position,
            member.probability,
            problem,
        )
    return found


@prepared.query
def _foreign_signatures(incidents: Collection[int], team: Team) -> QuerySet[Any]:
    foreign = Signature.objects.filter(incident__in=incidents).exclude(incident__team=team)
    return foreign.annotate(project=F("incident__project"))


@prepared.query
def _own_places(incidents: Collection[int], team: Team) -> QuerySet[Recurrence]:
    own = Recurrence.objects.filter(incident__in=incidents, problem__team=team).defer("terms")
    return own.select_related("problem", "fingerprint")


def is_one_fault(problem: Problem) -> bool:
    """The runs of a vague problem may have little in common, unless a person has diagnosed the whole of it."""
    is_clear = problem.kind not in faults.VAGUE and problem.grouping != Problem.Grouping.OUTDATED
    return is_clear or problem.diagnosis_id is not None


def problems_with(findings: Sequence[Finding], team: Team) -> set[int]:
    """In any of the team's projects."""
    projects = team.projects.values_list("pk", flat=True)
    digests = [faults.digest_of(finding.fingerprint, project) for project in projects for finding in findings]
    return set(Fingerprint.objects.filter(digest__in=digests).values_list("problem", flat=True))


def of_problems(teachers: QuerySet[Incident], problems: Collection[int], team: Team) -> list[int]:
    return _best_of_each(teachers.filter(recurrence__problem__in=problems), "recurrence__problem", team)


def shared_with(teachers: QuerySet[Incident], findings: Sequence[Finding], team: Team) -> list[int]:
    """Other teams' incidents whose steps show one of these faults."""
    digests = [faults.digest_of(each.fingerprint, EVERY_PROJECT) for each in findings if each.kind not in faults.VAGUE]
    return _best_of_each(teachers.filter(signature__digest__in=digests).exclude(team=team), "project", team)


def most_trusted_first(team: Team) -> list[OrderBy]:
    """The one whose diagnosis stands for its whole problem, those with a confirmed one, those with a verified fix."""
    confirmed = Diagnosis.objects.visible_to(team).filter(incident=OuterRef("pk"), state=State.CONFIRMED)
    whole = confirmed.filter(pk__in=Problem.objects.filter(team=team).values("diagnosis"))
    verified = Fix.objects.visible_to(team).filter(incident=OuterRef("pk"), verdict=Verdict.VERIFIED)
    return [Exists(rows).desc() for rows in (whole, confirmed, verified)]


@prepared.query
def trust_in(incidents: Collection[int], team: Team) -> QuerySet[Incident, tuple[Any, ...]]:
    """Each one's id, and then what `most_trusted_first` orders by."""
    signs = (order.expression for order in most_trusted_first(team))
    return Incident.objects.filter(pk__in=incidents).values_list("pk", *signs)


def _best_of_each(incidents: QuerySet[Incident], group: str, team: Team) -> list[int]:
    place = Window(RowNumber(), partition_by=group, order_by=[*most_trusted_first(team), F("pk").desc()])
    best = incidents.annotate(place=place).filter(place__lte=FROM_EACH).order_by("place", "-pk")
    return list(best.values_list("pk", flat=True)[:BY_FAULT])
