from typing import Any

from django.conf import settings
from rest_framework import serializers

from apps.api.base import Endpoint, operation
from apps.api.endpoints.tokens import TokenSerializer
from apps.core import limits
from apps.ingest.models import Piece
from apps.llm import budgets
from apps.retrieval.index import spaces
from apps.teams.models import Visibility
from apps.teams.rights import Right
from apps.usecases import projects
from apps.usecases.projects import change_project


class ReindexingSerializer(serializers.Serializer[Any]):
    model = serializers.CharField()
    remaining = serializers.IntegerField(help_text="Your team's runs and diagnoses that it has yet to embed.")


class LlmSerializer(serializers.Serializer[Any]):
    model = serializers.CharField()
    monthly_tokens = serializers.IntegerField()
    tokens_used = serializers.IntegerField(help_text="This calendar month.")
    cost = serializers.FloatField(allow_null=True, help_text="In US dollars, where the price is known.")


class StatusSerializer(serializers.Serializer[Any]):
    project = serializers.CharField()
    read_only = serializers.BooleanField()  # type: ignore[assignment]
    token = TokenSerializer()
    rights = serializers.ListField(child=serializers.ChoiceField(list(Right)), help_text="Besides reading.")
    pending_jobs = serializers.IntegerField(help_text="Your team's background work that is queued or running.")
    held_runs = serializers.IntegerField()
    max_request_bytes = serializers.IntegerField(help_text="So that a client can split a large upload beforehand.")
    reindexing = ReindexingSerializer(allow_null=True, help_text="While the hub moves to another embedding model.")
    llm = LlmSerializer(allow_null=True, help_text="Null when the hub has none.")


class Status(Endpoint):
    @operation(StatusSerializer)
    def get(self) -> object:
        """Whose token this is, and whether the hub is still working for that team."""
        team = self.actor.team
        return {
            "project": self.project,
            "read_only": not self.actor.can_write,
            "token": self.actor.token,
            "rights": [right for right in Right if right in self.actor.rights],
            "pending_jobs": team.jobs.count(),
            "held_runs": Piece.objects.filter(team=team, state=Piece.State.HELD).count(),
            "max_request_bytes": limits.MAX_REQUEST_MB * limits.MB,
            "reindexing": spaces.progress(team),
            "llm": budgets.standing(team) if settings.LLM_MODEL else None,
        }


class ProjectSerializer(serializers.Serializer[Any]):
    team = serializers.CharField()
    name = serializers.CharField(source="slug")
    visibility = serializers.ChoiceField(Visibility.choices, source="default_visibility")
    retention_days = serializers.IntegerField(allow_null=True)
    keep_runs = serializers.BooleanField()
    run_days = serializers.IntegerField()
    run_budget_mb = serializers.IntegerField()
    score_rules = serializers.ListField(child=serializers.DictField())
    file_above = serializers.FloatField(allow_null=True)
    titles_only = serializers.BooleanField()
    tracker = serializers.CharField(allow_null=True)
    tracker_url = serializers.CharField(allow_null=True)


class OwnProject(Endpoint):
    @operation(ProjectSerializer)
    def get(self) -> object:
        """The settings of this token's project."""
        return self.project

    @operation(ProjectSerializer, request=projects.ProjectChange)
    def patch(self) -> object:
        """Rename the project, or change who sees its new incidents, what it keeps, and how it reads scores."""
        return change_project(self.actor, self.project, self.body(projects.ProjectChange))
