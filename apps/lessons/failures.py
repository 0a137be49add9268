"""The failure that asks for lessons. Its own diagnoses play no part, so a diagnosis cannot be led by itself."""

from dataclasses import dataclass, replace

from apps.contrast.findings import Finding, Kind
from apps.diagnosis import features, leads, learning, locator
from apps.incidents import storage
from apps.incidents.groups import Problem, Recurrence
from apps.incidents.models import Incident
from apps.incidents.shapes import Trajectory
from apps.lessons import surroundings
from apps.lessons.surroundings import Surroundings
from apps.problems import details, faults
from apps.teams.access import Actor
from apps.teams.models import Team

SUSPECTS = 3


@dataclass(frozen=True)
class Failure:
    findings: list[Finding]  # never empty; the first is its fault
    suspects: list[Surroundings]  # the likeliest first
    problem: Problem | None = None  # after a merge or a split, its findings alone do not say which
    is_filed: bool = False  # in that problem; otherwise runs with its fault usually are


def of_incident(team: Team, incident: Incident) -> Failure | None:
    """None if it was deleted meanwhile."""
    trajectory = storage.read_trajectory(incident)
    if not trajectory.events:
        return None
    failure = of_run(trajectory, leads.explain(team, incident, trajectory).findings)
    filed = Recurrence.objects.filter(incident=incident, problem__team=team)
    if incident.diagnoses.causes().exists():  # which may be what put it there
        filed = filed.filter(fingerprint__digest=faults.digest_of(failure.findings[0].fingerprint, incident.project_id))
    member = filed.select_related("problem").first()
    return replace(failure, problem=member.problem, is_filed=True) if member else failure


def of_query(actor: Actor, trajectory: Trajectory) -> Failure:
    """For a run that is not stored. It is compared with the passed runs of the token's project."""
    project = actor.only_project
    findings = leads.explain_query(actor, project, trajectory).findings
    return of_run(trajectory, findings, details.problem_with(project, findings[0]) if project else None)


def of_run(trajectory: Trajectory, findings: list[Finding], problem: Problem | None = None) -> Failure:
    """Where no finding names a step, the locator guesses some, untrained: it may have learned from this very run."""
    positions = [finding.position for finding in findings if finding.kind != Kind.UNKNOWN]
    if not positions or not faults.is_sure(findings[0]):
        guesses = locator.suspects(learning.Model(), trajectory.events, features.of_run(trajectory, findings), SUSPECTS)
        positions = [*positions[:1], *(guess.position for guess in guesses)]
    suspects = list(dict.fromkeys(positions))[:SUSPECTS]
    return Failure(findings, [surroundings.in_run(trajectory.events, position) for position in suspects], problem)
