"""An incident with the layers that one team may see."""

from dataclasses import dataclass
from typing import TypeVar

from django.db.models import Func, IntegerField, OuterRef, QuerySet, Subquery, prefetch_related_objects

from apps.core.errors import Conflict
from apps.fixes import experiments
from apps.fixes.models import Fix
from apps.incidents.models import Diagnosis, Incident, Occurrence
from apps.teams.models import Team

Row = TypeVar("Row", Diagnosis, Fix)

# Columns that can be large, and that no list shows.
HEAVY = ("metadata", "manifest", "known_values", "agents", "project__sealed_policy")


@dataclass(frozen=True)
class Overview:
    incident: Incident
    diagnoses: list[Diagnosis]  # the best first
    fixes: list[Fix]
    occurrences: int

    @property
    def diagnosis(self) -> Diagnosis | None:
        return next((diagnosis for diagnosis in self.diagnoses if diagnosis.names_a_cause), None)


def overviews(incidents: QuerySet[Incident], team: Team) -> list[Overview]:
    """Three to five queries, however many incidents there are."""
    occurrences = Occurrence.objects.filter(incident=OuterRef("pk")).values(n=Func("pk", function="count"))
    rows = incidents.select_related("project__team").defer(*HEAVY).annotate(seen=Subquery(occurrences, IntegerField()))
    found = {incident.pk: Overview(incident, [], [], incident.seen) for incident in rows}
    if not found:
        return []
    for diagnosis in _layers(Diagnosis.objects.visible_to(team).best_first().defer("report"), found):
        found[diagnosis.incident_id].diagnoses.append(diagnosis)
    for fix in _layers(Fix.objects.visible_to(team), found):
        found[fix.incident_id].fixes.append(fix)
    for seen in found.values():
        experiments.mark_verified(seen.diagnoses, seen.fixes)
    return list(found.values())


def overview(incident: Incident, team: Team) -> Overview:
    if found := overviews(Incident.objects.filter(pk=incident.pk), team):
        return found[0]
    raise Conflict("The incident was deleted a moment ago.")


def _layers(visible: QuerySet[Row], found: dict[int, Overview]) -> list[Row]:
    layers = list(visible.filter(incident__in=found))
    for layer in layers:
        layer.incident = found[layer.incident_id].incident
        if layer.team_id == layer.incident.team_id:
            layer.team = layer.incident.project.team
    prefetch_related_objects(layers, "team")  # asks only for those that have none yet
    return layers
