from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Endpoint
from apps.teams.models import Visibility
from apps.usecases import projects
from apps.usecases.projects import change_project


class ProjectSerializer(serializers.Serializer[Any]):
    team = serializers.CharField()
    name = serializers.CharField(source="slug")
    visibility = serializers.ChoiceField(Visibility.choices, source="default_visibility")
    retention_days = serializers.IntegerField(allow_null=True)


class OwnProject(Endpoint):
    @extend_schema(responses=ProjectSerializer)
    def get(self, request: Request) -> Response:
        """The settings of this token's project."""
        return self.reply(ProjectSerializer, self.project)

    @extend_schema(request=projects.ProjectChange, responses=ProjectSerializer)
    def patch(self, request: Request) -> Response:
        """Rename the project, or change who sees its new incidents and how long they are kept."""
        changed = change_project(self.actor, self.project, self.body(projects.ProjectChange))
        return self.reply(ProjectSerializer, changed)
