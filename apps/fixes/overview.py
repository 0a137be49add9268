"""An incident with the layers that one team may see."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Count, Prefetch, prefetch_related_objects

from apps.fixes.models import Fix
from apps.incidents import diagnoses
from apps.incidents.models import Diagnosis, Incident, Occurrence
from apps.teams.models import Team


@dataclass(frozen=True)
class Overview:
    incident: Incident
    diagnoses: list[Diagnosis]
    fixes: list[Fix]
    occurrences: int

    @property
    def diagnosis(self) -> Diagnosis | None:
        return diagnoses.best(self.diagnoses)


def overviews(incidents: Sequence[Incident], team: Team) -> list[Overview]:
    """The number of queries does not grow with the incidents."""
    prefetch_related_objects(
        list(incidents),
        "project__team",
        Prefetch("diagnoses", Diagnosis.objects.visible_to(team).select_related("team"), to_attr="_diagnoses"),
        Prefetch("fixes", Fix.objects.visible_to(team).select_related("team"), to_attr="_fixes"),
    )
    occurrences = dict(Occurrence.objects.filter(incident__in=incidents).values_list("incident").annotate(Count("pk")))
    # Taken off the rows, so that one team's layers cannot be mistaken for another's later.
    return [
        Overview(i, diagnoses.in_order(vars(i).pop("_diagnoses")), vars(i).pop("_fixes"), occurrences.get(i.pk, 0))
        for i in incidents
    ]


def overview(incident: Incident, team: Team) -> Overview:
    return overviews([incident], team)[0]
