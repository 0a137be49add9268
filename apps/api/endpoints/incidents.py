from types import SimpleNamespace

from django.forms import DateTimeField
from drf_spectacular.utils import OpenApiParameter
from pydantic import Field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Endpoint, NewestFirst, operation
from apps.api.endpoints.categories import BriefCategorySerializer
from apps.api.serializers import (
    DiagnosisSerializer,
    FixSerializer,
    IncidentSerializer,
    StepSerializer,
    SuspectSerializer,
)
from apps.core.errors import Invalid
from apps.detection.step_filter import StepFilter
from apps.diagnosis import leads
from apps.fixes.overview import overview, overviews
from apps.incidents import storage
from apps.incidents.drafts import Strict, VisibilityChange
from apps.incidents.groups import Recurrence
from apps.incidents.models import Incident
from apps.ingest import export, export_records
from apps.ingest.bundle import Bundle
from apps.problems import details
from apps.taxonomy import members
from apps.teams import projects
from apps.teams.models import Visibility
from apps.usecases.incidents import delete_incident, share_incident

LAYER_VISIBILITY = "Defaults to `hub` (as far as the incident goes) on your own incident, else to `team`."


class WholeIncidentSerializer(IncidentSerializer):
    withdrawn_at = serializers.DateTimeField(
        source="incident.withdrawn_at", allow_null=True, help_text="When its last run turned out not to have failed."
    )
    suspects = SuspectSerializer(many=True, help_text="The locator's, for as long as it is undiagnosed.")
    category = BriefCategorySerializer(allow_null=True)
    problem = serializers.CharField(allow_null=True, help_text="Shown to the incident's team only.")
    problem_diagnosis = DiagnosisSerializer(allow_null=True, help_text="The one confirmed for its whole problem.")
    problem_fix = FixSerializer(allow_null=True, help_text="The best of any incident of its problem.")


class IncidentFilter(Strict):
    project: str | None = Field(None, description="TEAM/PROJECT")
    visibility: Visibility | None = None
    framework: str | None = None
    trace_id: str | None = None
    problem: str | None = None
    since: str | None = Field(None, description="Uploaded at or after this date or time.")


class InOrder(NewestFirst):
    ordering = "position"
    page_size = 200


class Incidents(Endpoint):
    @operation(IncidentSerializer, many=True, query=IncidentFilter, operation_id="incidents_list")
    def get(self) -> object:
        """Your team's incidents and those shared with the hub, newest first."""
        asked, visible = self.query(IncidentFilter), Incident.objects.listed_for(self.actor.team)
        wanted = {name: value for name, value in asked if value is not None and name not in ("problem", "since")}
        if asked.problem:
            recurrences = Recurrence.objects.filter(problem=self.actor.team.problems.find(asked.problem))
            wanted["pk__in"] = recurrences.values("incident")
        if asked.since:
            wanted["created_at__gte"] = DateTimeField().clean(asked.since)
        if asked.project:
            wanted["project"] = projects.find(asked.project, self.actor.team)
        page = visible.filter(pk__in=[row.pk for row in self.page(visible.filter(**wanted).only("pk"))])
        return overviews(page.order_by("-pk"), self.actor.team)


class OneIncident(Endpoint):
    @operation(WholeIncidentSerializer)
    def get(self, id: str) -> object:
        """An incident with its best diagnosis and its fixes."""
        incident, team = self.incident(id), self.actor.team
        seen = overview(incident, team)
        suspects = (
            [] if seen.diagnosis else leads.of_incident(team, incident, storage.read_trajectory(incident)).suspects
        )
        problem = team.problems.filter(recurrences__incident=incident).first()
        return SimpleNamespace(
            **vars(seen),
            diagnosis=seen.diagnosis,
            suspects=suspects,
            category=placing.category if (placing := members.placing_of(incident, team)) else None,
            problem=problem and problem.uid,
            problem_diagnosis=problem and details.confirmed_for(problem),
            problem_fix=problem and details.best_fix(problem),
        )

    @operation(WholeIncidentSerializer, request=VisibilityChange)
    def patch(self, id: str) -> object:
        """Share an incident with the hub, or take it back."""
        share_incident(self.actor, self.incident(id), self.body(VisibilityChange).visibility)
        return self.get(self.request, id=id)

    @operation(None, 204)
    def delete(self, id: str) -> None:
        """Delete an incident and all that any team added to it."""
        delete_incident(self.actor, self.incident(id))


class Steps(Endpoint):
    pagination_class = InOrder

    @operation(StepSerializer, many=True, query=StepFilter)
    def get(self, id: str) -> object:
        """The redacted steps, in order."""
        incident, wanted = self.incident(id), self.query(StepFilter)
        if not wanted.is_set:
            return self.page(incident.steps.all())
        return self.page(incident.steps.filter(position__in=wanted.positions(storage.read_trajectory(incident).events)))


RECORDS = OpenApiParameter(
    "records", bool, description="Also your team's notes, outcomes, problem and cases, as `hub_records`."
)


def wants_records(request: Request) -> bool:
    if (given := request.query_params.get("records", "").lower()) not in ("true", "1", "false", "0", ""):
        raise Invalid("The query string: records must be true or false.")
    return given in ("true", "1")


class IncidentBundle(Endpoint):
    @operation(Bundle, parameters=[RECORDS])
    def get(self, id: str) -> object:
        """The redacted bundle. `report` is the confirmed diagnosis, else the newest."""
        bundle = export.bundle(incident := self.incident(id), self.actor.team)
        if wants_records(self.request) and incident.team_id == self.actor.team.pk:
            bundle["hub_records"] = export_records.of_incident(incident)
        return Response(bundle)
