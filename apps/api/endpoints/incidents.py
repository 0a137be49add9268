from types import SimpleNamespace
from typing import Any

import django_filters
from django.db.models import QuerySet
from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Endpoint, NewestFirst
from apps.api.endpoints.categories import BriefCategorySerializer
from apps.api.serializers import IncidentSerializer, StepSerializer, SuspectSerializer
from apps.diagnosis import leads
from apps.fixes.overview import overview, overviews
from apps.incidents import storage
from apps.incidents.drafts import Strict
from apps.incidents.models import Incident
from apps.ingest import export
from apps.ingest.bundle import Bundle
from apps.taxonomy import summaries
from apps.teams import projects
from apps.teams.models import Visibility
from apps.usecases.incidents import delete_incident, share_incident

LAYER_VISIBILITY = "Defaults to `hub` (as far as the incident goes) on your own incident, else to `team`."


class VisibilityChange(Strict):
    visibility: Visibility


class WholeIncidentSerializer(IncidentSerializer):
    suspects = SuspectSerializer(many=True, help_text="The locator's, for as long as it is undiagnosed.")
    category = BriefCategorySerializer(allow_null=True)
    problem = serializers.CharField(allow_null=True, help_text="Shown to the incident's team only.")


class IncidentFilter(django_filters.FilterSet):  # type: ignore[misc]
    project = django_filters.CharFilter(method="in_project", help_text="TEAM/PROJECT")
    problem = django_filters.CharFilter("recurrence__problem__uid")
    since = django_filters.DateTimeFilter("created_at", "gte", help_text="Uploaded at or after this time.")

    class Meta:
        model = Incident
        fields = ["visibility", "framework", "trace_id"]

    def in_project(self, incidents: QuerySet[Incident], name: str, value: str) -> QuerySet[Incident]:
        return incidents.filter(project=projects.find(value, self.request.auth.team))


class InOrder(NewestFirst):
    ordering = "position"
    page_size = 200


class Incidents(Endpoint):
    queryset: Any = Incident.objects.none()  # tells the schema what the filters apply to
    filter_backends = [DjangoFilterBackend]
    filterset_class = IncidentFilter
    pagination_class = NewestFirst

    @extend_schema(operation_id="incidents_list", responses=IncidentSerializer(many=True))
    def get(self, request: Request) -> Response:
        """Your team's incidents and those shared with the hub, newest first."""
        visible = Incident.objects.visible_to(self.actor.team)
        page = visible.filter(pk__in=[row.pk for row in self.page(self.filter_queryset(visible.only("pk")))])
        return self.page_reply(IncidentSerializer, overviews(page.order_by("-pk"), self.actor.team))


class OneIncident(Endpoint):
    @extend_schema(responses=WholeIncidentSerializer)
    def get(self, request: Request, id: str) -> Response:
        """An incident with its best diagnosis and its fixes."""
        incident, team = self.incident(id), self.actor.team
        seen = overview(incident, team)
        suspects = [] if seen.diagnosis else leads.locate(team, storage.read_trajectory(incident)).suspects
        whole = SimpleNamespace(
            **vars(seen),
            diagnosis=seen.diagnosis,
            suspects=suspects,
            category=summaries.category_of(incident, team),
            problem=team.problems.filter(recurrences__incident=incident).values_list("uid", flat=True).first(),
        )
        return self.reply(WholeIncidentSerializer, whole)

    @extend_schema(request=VisibilityChange, responses=WholeIncidentSerializer)
    def patch(self, request: Request, id: str) -> Response:
        """Share an incident with the hub, or take it back."""
        share_incident(self.actor, self.incident(id), self.body(VisibilityChange).visibility)
        return self.get(request, id)

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: str) -> Response:
        """Delete an incident and all that any team added to it."""
        delete_incident(self.actor, self.incident(id))
        return Response(status=204)


class Steps(Endpoint):
    pagination_class = InOrder

    @extend_schema(responses=StepSerializer(many=True))
    def get(self, request: Request, id: str) -> Response:
        """The redacted steps, in order."""
        return self.page_reply(StepSerializer, self.page(self.incident(id).steps.all()))


class IncidentBundle(Endpoint):
    @extend_schema(responses=Bundle)
    def get(self, request: Request, id: str) -> Response:
        """The redacted bundle. `report` is the confirmed diagnosis, else the newest."""
        return Response(export.bundle(self.incident(id), self.actor.team))
