from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Endpoint
from apps.api.endpoints.uploads import FILES, read_runs
from apps.incidents import policies
from apps.ingest import preview
from apps.redaction.policy import Policy, Profile
from apps.usecases import redaction
from apps.usecases.redaction import hide_text


class PolicySerializer(serializers.Serializer[Any]):
    profile = serializers.ChoiceField(list(Profile))
    allow = serializers.ListField(child=serializers.CharField())
    deny_count = serializers.SerializerMethodField()

    def get_deny_count(self, policy: Policy) -> int:
        return len(policy.deny)


class PreviewSerializer(serializers.Serializer[Any]):
    bundles = serializers.ListField(child=serializers.DictField(), help_text="A report appears among `diagnoses`.")
    redactions = serializers.DictField(child=serializers.IntegerField(), help_text="Distinct hidden values, by type.")
    warnings = serializers.ListField(child=serializers.CharField())


class HiddenSerializer(serializers.Serializer[Any]):
    found = serializers.BooleanField(help_text="Whether the incident held the text. Your team's later text is covered.")
    renamed_to = serializers.CharField(required=False, help_text="The project's new name, if its old one showed it.")


class RedactionPolicy(Endpoint):
    @extend_schema(responses=PolicySerializer)
    def get(self, request: Request) -> Response:
        """How this token's project is redacted."""
        return self.reply(PolicySerializer, policies.policy_of(self.project))

    @extend_schema(request=policies.PolicyChange, responses=PolicySerializer)
    def patch(self, request: Request) -> Response:
        """Change the project's profile or terms."""
        policy = redaction.change_policy(self.actor, self.project, self.body(policies.PolicyChange))
        return self.reply(PolicySerializer, policy)


class RedactionPreview(Endpoint):
    @extend_schema(request=FILES, responses=PreviewSerializer)
    def post(self, request: Request) -> Response:
        """Show what an upload would look like once redacted. Nothing is stored."""
        return self.reply(PreviewSerializer, preview.preview(self.actor, self.project, read_runs(request._request)))


class HideText(Endpoint):
    @extend_schema(request=redaction.Hide, responses=HiddenSerializer)
    def post(self, request: Request, id: str) -> Response:
        """Hide text that slipped through: in the steps, diagnoses, fixes, indexes and exports. It cannot be undone."""
        hidden = hide_text(self.actor, self.incident(id), self.body(redaction.Hide))
        return self.reply(HiddenSerializer, {name: value for name, value in vars(hidden).items() if value is not None})
