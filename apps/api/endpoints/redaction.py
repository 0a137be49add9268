from typing import Any

from rest_framework import serializers

from apps.api.base import Endpoint, operation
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


def found(hidden: redaction.Hidden) -> object:
    return {name: value for name, value in vars(hidden).items() if value is not None}


class RedactionPolicy(Endpoint):
    @operation(PolicySerializer)
    def get(self) -> object:
        """How this token's project is redacted."""
        return policies.policy_of(self.project)

    @operation(PolicySerializer, request=policies.PolicyChange)
    def patch(self) -> object:
        """Change the project's profile or terms."""
        return redaction.change_policy(self.actor, self.project, self.body(policies.PolicyChange))


class RedactionPreview(Endpoint):
    @operation(PreviewSerializer, request=FILES)
    def post(self) -> object:
        """Show what an upload would look like once redacted. Nothing is stored."""
        return preview.preview(self.actor, self.project, read_runs(self.request._request))


class HideText(Endpoint):
    @operation(HiddenSerializer, request=redaction.Hide)
    def post(self, id: str) -> object:
        """Hide text that slipped through: in the steps, diagnoses, fixes, indexes and exports. It cannot be undone."""
        return found(hide_text(self.actor, self.incident(id), self.body(redaction.Hide)))
