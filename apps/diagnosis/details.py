"""A diagnosis with how it was made, as one team may see that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Prefetch

from apps.diagnosis import briefing
from apps.diagnosis.agreement import Combined
from apps.diagnosis.models import Analysis
from apps.fixes.experiments import mark_verified
from apps.fixes.models import Fix
from apps.incidents.models import Diagnosis, Incident
from apps.incidents.shapes import Stage
from apps.jobs.models import Status
from apps.teams.models import Team


@dataclass(frozen=True)
class Details:
    """It also has every attribute of its diagnosis."""

    diagnosis: Diagnosis
    reviewed_by: str | None
    corrects: str | None
    stages: list[Stage]
    fixes: list[Fix]
    analysis: Analysis | None
    shown: list[Incident]
    combined: Combined | None
    status: str = Status.READY

    @property
    def lessons(self) -> list[str]:
        return [incident.uid for incident in self.shown]

    @property
    def drew_on_runs(self) -> bool:
        return bool(self.analysis and self.analysis.drew_on_runs)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.diagnosis, name)


def describe(layers: Sequence[Diagnosis], incident: Incident, reader: Team) -> list[Details]:
    """For diagnoses of one incident, in a fixed number of queries."""
    fixes = list(incident.fixes.visible_to(reader).select_related("team"))
    mark_verified(layers, fixes)
    lessons = Prefetch("shown", Incident.objects.visible_to(reader).only("uid", "title"))
    made = {a.diagnosis_id: a for a in Analysis.objects.filter(diagnosis__in=layers).prefetch_related(lessons)}
    uids = dict(incident.diagnoses.visible_to(reader).values_list("pk", "uid"))
    return [
        Details(
            diagnosis,
            reviewed_by=(diagnosis.reviewed_by or None) if incident.team_id == reader.pk else None,
            corrects=uids.get(diagnosis.corrects_id or 0),
            stages=[Stage(**stage) for stage in (diagnosis.report or {}).get("audit", [])],
            fixes=[fix for fix in fixes if proposes(diagnosis, fix)],
            analysis=(analysis := made.get(diagnosis.pk)),
            shown=list(analysis.shown.all()) if analysis else [],
            combined=_combined(diagnosis, analysis, reader),
        )
        for diagnosis in layers
    ]


def _combined(diagnosis: Diagnosis, analysis: Analysis | None, reader: Team) -> Combined | None:
    """For the team that asked, since its locator may have learned from what no other team can see."""
    if not (analysis and analysis.suspects) or analysis.team_id != reader.pk or diagnosis.position is None:
        return None
    return briefing.combine(diagnosis.position, dict(analysis.suspects))


def proposes(diagnosis: Diagnosis, fix: Fix) -> bool:
    """A fix that a team proposes twice is stored once, under the first diagnosis."""
    suggested = (diagnosis.report or {}).get("suggestions", []) if fix.team_id == diagnosis.team_id else []
    at_step = fix.change.get("at_step") if isinstance(fix.change, dict) else None
    return fix.diagnosis_id == diagnosis.pk or (fix.summary in suggested and at_step in (None, diagnosis.position))
