"""What went wrong in an incident, in the form by which it is grouped."""

import json
from dataclasses import dataclass, replace

from django.db.models import QuerySet

from apps.contrast import baseline, baselines, explaining
from apps.contrast.findings import Finding, Kind
from apps.core import keys, prepared
from apps.incidents import seeds
from apps.incidents.drafts import State
from apps.incidents.groups import Placement, Recurrence
from apps.incidents.models import Diagnosis, Incident
from apps.incidents.shapes import Trajectory
from apps.problems import splits
from apps.runs.shapes import Remarks
from apps.teams.models import Team

# From here a finding says more than the category of a diagnosis does.
SURE = 0.3
FACTS = (Kind.CHECK, Kind.ERROR)  # they happened, whichever step is to blame

DIAGNOSED = "diagnosed"  # a kind beside those of findings
VAGUE = (Kind.UNKNOWN, Kind.FIRST_CHANGE, DIAGNOSED)


@dataclass(frozen=True)
class Fault:
    digest: str
    kind: str
    title: str
    position: int | None
    probability: float
    is_sure: bool
    terms: list[int]
    compared_with: int

    def write_to(self, member: Recurrence) -> None:
        member.position, member.probability, member.is_sure = self.position, self.probability, self.is_sure
        member.terms, member.compared_with, member.version = self.terms, self.compared_with, baseline.VERSION


def fault_of(incident: Incident, trajectory: Trajectory, remarks: Remarks) -> Fault:
    """The first finding, or the one at the step that a person has confirmed."""
    compared_with = weight_of_history(incident.project_id)
    findings = explaining.in_project(incident.project, trajectory, remarks).findings
    best = _best_cause.first(incident, incident.team)
    guilty = best.position if best and best.state == State.CONFIRMED else None
    finding = next((each for each in findings if each.position == guilty and each.kind != Kind.UNKNOWN), findings[0])
    fault = Fault(
        digest_of(finding.fingerprint, incident.project_id),
        finding.kind,
        finding.title,
        None if finding.kind == Kind.UNKNOWN else finding.position,
        finding.probability,
        is_sure(finding),
        splits.terms_of(trajectory),
        compared_with,
    )
    if fault.is_sure or not (best and (mode := _seed_of.first(best))):
        return fault
    digest, title = digest_of((DIAGNOSED, mode), incident.project_id), seeds.MODES[mode].removesuffix(".")
    return replace(fault, digest=digest, kind=DIAGNOSED, title=title, position=best.position)


@prepared.query
def _best_cause(incident: Incident, team: Team) -> QuerySet[Diagnosis]:
    return Diagnosis.objects.filter(incident=incident).visible_to(team).causes().best_first().defer("report")[:1]


@prepared.query
def _seed_of(diagnosis: Diagnosis) -> QuerySet[Placement, str]:
    seeded = Placement.objects.filter(diagnosis=diagnosis, team=None, category__key__in=seeds.MODES, is_doubtful=False)
    return seeded.order_by("-fit").values_list("category__key", flat=True)[:1]


def weight_of_history(project_id: int) -> int:
    """Of the runs that a failed one is set against. A passed one counts twice, so it grows as they oust the unknown."""
    return sum(1 if run.is_unknown else 2 for run in baselines.of_project(project_id).summary.runs)


def is_sure(finding: Finding) -> bool:
    return finding.kind in FACTS or (finding.kind not in VAGUE and finding.probability >= SURE)


def digest_of(fingerprint: tuple[str, ...], project_id: int) -> str:
    return keys.keyed_digest(json.dumps(fingerprint).encode(), "problem", project_id)[:32]
