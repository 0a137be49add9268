"""What the API returns. What it accepts is declared beside each endpoint, as pydantic shapes."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from apps.core.addresses import absolute_url
from apps.core.types import JsonObject
from apps.fixes import experiments
from apps.fixes.models import Fix
from apps.fixes.overview import Overview
from apps.fixes.verdicts import Assessment
from apps.incidents.models import Diagnosis, Step


class QuoteSerializer(serializers.Serializer[Any]):
    position = serializers.IntegerField(allow_null=True)
    quote = serializers.CharField()
    failure_mode = serializers.CharField(allow_null=True)


class ReasonSerializer(serializers.Serializer[Any]):
    position = serializers.IntegerField(allow_null=True, help_text="Of a step, unless it is about the whole run.")
    text = serializers.CharField()


class SuspectSerializer(serializers.Serializer[Any]):
    position = serializers.IntegerField()
    agent = serializers.CharField()
    probability = serializers.FloatField()
    reasons = serializers.ListField(child=serializers.CharField())
    kind = serializers.CharField(source="finding.kind", allow_null=True, help_text="Of the fault found here, if any.")
    is_omission = serializers.BooleanField(
        source="finding.is_omission", default=False, help_text="Something that was due at this step was left undone."
    )


class CauseSerializer(serializers.Serializer[Any]):
    kind = serializers.CharField()
    position = serializers.IntegerField()
    probability = serializers.FloatField(help_text="That this is the guilty step, by this evidence alone.")
    text = serializers.CharField(help_text="What went wrong in this run, with the evidence quoted.")
    title = serializers.CharField(help_text="The same for every run with this fault.")
    is_omission = serializers.BooleanField()


class LocatedSerializer(serializers.Serializer[Any]):
    suspects = SuspectSerializer(many=True, help_text="Never empty. Doubt shows as a low probability.")
    is_unsure = serializers.BooleanField(help_text="The suspects are only guesses.")
    cause = CauseSerializer(allow_null=True)
    like_runs = serializers.IntegerField(source="explanation.like_runs", help_text="Passed runs of similar requests.")
    nearest_passed_run = serializers.CharField(allow_null=True, help_text="A run's id.")
    symptoms = QuoteSerializer(many=True, help_text="What rules marked. The cause usually lies before them.")
    learned_from = serializers.IntegerField(help_text="Confirmed diagnoses.")
    basis = serializers.CharField()


class LayerSerializer(serializers.ModelSerializer[Any]):
    id = serializers.CharField(source="uid")
    incident = serializers.CharField(source="incident.uid")
    team = serializers.CharField(source="team.slug")


class DiagnosisSerializer(LayerSerializer):
    evidence = QuoteSerializer(many=True)
    intervention_verified = serializers.BooleanField(help_text="A certified replay from its step verified a fix.")

    class Meta:
        model = Diagnosis
        fields = [
            *("id", "incident", "team", "visibility", "method", "source", "state"),
            *("position", "agent", "failure_mode", "explanation", "evidence", "created_at", "reviewed_at"),
            *("intervention_verified", "edited_at"),
        ]


@extend_schema_field(Assessment)  # type: ignore[arg-type]
class AssessmentField(serializers.Field[Any, Any, Any, Any]):
    def to_representation(self, value: Fix | Assessment) -> JsonObject:
        return (experiments.assessment_of(value) if isinstance(value, Fix) else value).model_dump(mode="json")


class FixSerializer(LayerSerializer):
    change = serializers.JSONField(allow_null=True)
    assessment = AssessmentField(source="*", help_text="Of the experiments of the fix's own team.")

    class Meta:
        model = Fix
        fields = ["id", "incident", "team", "visibility", "summary", "change", "strategy"]
        fields += ["verdict", "assessment", "created_at", "edited_at"]


class StepSerializer(serializers.ModelSerializer[Step]):
    input = serializers.JSONField(allow_null=True)
    output = serializers.JSONField(allow_null=True)
    metadata = serializers.DictField()
    artifacts = serializers.ListField(child=serializers.DictField())

    class Meta:
        model = Step
        exclude = ["id", "team", "incident"]


class OverviewSerializer(serializers.Serializer[Any]):
    title = serializers.CharField(source="incident.title")
    url = serializers.SerializerMethodField()
    project = serializers.CharField(source="incident.project")
    visibility = serializers.CharField(source="incident.visibility")
    framework = serializers.CharField(source="incident.framework", allow_null=True)
    created_at = serializers.DateTimeField(source="incident.created_at")
    diagnosis = DiagnosisSerializer(allow_null=True, help_text="The confirmed one, else the newest that names a cause.")
    fixes = FixSerializer(many=True)

    def get_url(self, seen: Overview) -> str:
        return absolute_url(self.context["request"], seen.incident.get_absolute_url())


class IncidentSerializer(OverviewSerializer):
    id = serializers.CharField(source="incident.uid")
    trace_id = serializers.CharField(source="incident.trace_id", allow_null=True)
    task_id = serializers.CharField(source="incident.task_id", allow_null=True)
    goal = serializers.CharField(source="incident.goal", allow_null=True)
    started_at = serializers.DateTimeField(source="incident.started_at", allow_null=True)
    step_count = serializers.IntegerField(source="incident.step_count")
    occurrences = serializers.IntegerField()
    redactions = serializers.DictField(
        source="incident.redactions", child=serializers.IntegerField(), help_text="Distinct hidden values, by type."
    )
