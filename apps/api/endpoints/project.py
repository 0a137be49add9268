from typing import Any

from rest_framework import serializers

from apps.api.base import Endpoint, operation
from apps.teams.models import Visibility
from apps.usecases import projects
from apps.usecases.projects import change_project


class ProjectSerializer(serializers.Serializer[Any]):
    team = serializers.CharField()
    name = serializers.CharField(source="slug")
    visibility = serializers.ChoiceField(Visibility.choices, source="default_visibility")
    retention_days = serializers.IntegerField(allow_null=True)


class OwnProject(Endpoint):
    @operation(ProjectSerializer)
    def get(self) -> object:
        """The settings of this token's project."""
        return self.project

    @operation(ProjectSerializer, request=projects.ProjectChange)
    def patch(self) -> object:
        """Rename the project, or change who sees its new incidents and how long they are kept."""
        return change_project(self.actor, self.project, self.body(projects.ProjectChange))
