"""An incident with the layers that one team may see."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import TypeVar

from django.db.models import Exists, Func, IntegerField, OuterRef, QuerySet, Subquery, prefetch_related_objects

from apps.core import prepared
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
    return _with_layers(_counted(incidents), team)


def of_visible(incidents: Collection[int], team: Team) -> dict[int, Overview]:
    """Of those that the team may see, by their ids."""
    return {seen.incident.pk: seen for seen in _with_layers(_visible(incidents, team), team)}


def _with_layers(incidents: Iterable[Incident], team: Team) -> list[Overview]:
    found = {incident.pk: Overview(incident, [], [], incident.seen) for incident in incidents}  # type: ignore[attr-defined]
    for diagnosis in _layers(_diagnoses(found, team), found):
        found[diagnosis.incident_id].diagnoses.append(diagnosis)
    with_fixes = [pk for pk, seen in found.items() if seen.incident.has_fixes]  # type: ignore[attr-defined]
    for fix in _layers(_fixes(with_fixes, team), found):
        found[fix.incident_id].fixes.append(fix)
    for seen in found.values():
        experiments.mark_verified(seen.diagnoses, seen.fixes)
    return list(found.values())


def overview(incident: Incident, team: Team) -> Overview:
    if found := overviews(Incident.objects.filter(pk=incident.pk), team):
        return found[0]
    raise Conflict("The incident was deleted a moment ago.")


def _counted(incidents: QuerySet[Incident]) -> QuerySet[Incident]:
    occurrences = Occurrence.objects.filter(incident=OuterRef("pk")).values(n=Func("pk", function="count"))
    rows = incidents.select_related("project__team").defer(*HEAVY).annotate(seen=Subquery(occurrences, IntegerField()))
    return rows.annotate(has_fixes=Exists(Fix.objects.filter(incident=OuterRef("pk"))))


@prepared.query
def _visible(incidents: Collection[int], team: Team) -> QuerySet[Incident]:
    return _counted(Incident.objects.visible_to(team).filter(pk__in=incidents))


@prepared.query
def _diagnoses(incidents: Collection[int], team: Team) -> QuerySet[Diagnosis]:
    return Diagnosis.objects.visible_to(team).filter(incident__in=incidents).best_first().defer("report")


@prepared.query
def _fixes(incidents: Collection[int], team: Team) -> QuerySet[Fix]:
    return Fix.objects.visible_to(team).filter(incident__in=incidents)


def _layers(layers: list[Row], found: dict[int, Overview]) -> list[Row]:
    for layer in layers:
        layer.incident = found[layer.incident_id].incident
        if layer.team_id == layer.incident.team_id:
            layer.team = layer.incident.project.team
    prefetch_related_objects(layers, "team")  # asks only for those that have none yet
    return layers
