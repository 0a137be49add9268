from typing import Any, Literal

from django.db import transaction
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import PolymorphicProxySerializer
from pydantic import Field
from rest_framework import serializers
from rest_framework.response import Response

from apps.api.base import Endpoint, operation
from apps.api.endpoints.incidents import LAYER_VISIBILITY
from apps.api.endpoints.uploads import Wait
from apps.api.serializers import DiagnosisSerializer, FixSerializer
from apps.core import bodies, limits, waiting
from apps.core.validation import validated
from apps.diagnosis import agreement, details
from apps.diagnosis.models import Analysis
from apps.fixes.overview import overview
from apps.incidents.drafts import Cause, Correction, DiagnosisDraft, Method, State, Strict, Words
from apps.incidents.models import Diagnosis, Incident
from apps.jobs.models import UNFINISHED, Status
from apps.teams.models import Visibility
from apps.usecases import analyses, diagnoses, edits


class NewDiagnosis(Cause):
    explanation: Words
    visibility: Visibility | None = Field(None, description=LAYER_VISIBILITY)


class DiagnosisRequest(analyses.Conditioning):
    method: Literal["rules", "memory", "all_at_once", "step_by_step", "binary_search", "deep"]


class DiagnosisChange(Strict):
    state: State | None = Field(None, description="Set by the incident's team.")
    visibility: Visibility | None = Field(None, description="Set by the team that wrote the diagnosis.")
    explanation: Words | None = Field(None, description="The same. To name another step, post a correction.")


class PassSerializer(serializers.Serializer[Any]):
    stage = serializers.CharField()
    shown = serializers.CharField(source="request_summary")
    answer = serializers.CharField(source="response_summary")


class UsageSerializer(serializers.ModelSerializer[Analysis]):
    class Meta:
        model = Analysis
        fields = ["model", "calls", "prompt_tokens", "completion_tokens", "cost"]


class PendingSerializer(serializers.ModelSerializer[Analysis]):
    id = serializers.CharField(source="uid")
    incident = serializers.CharField(source="incident.uid")
    usage = UsageSerializer(source="*")

    class Meta:
        model = Analysis
        fields = ["id", "incident", "method", "status", "stage", "error", "usage"]


class CombinedSerializer(serializers.Serializer[Any]):
    position = serializers.IntegerField(help_text="The likelier step, from both answers together.")
    agreement = serializers.ChoiceField([*map(str, agreement.Agreement)])
    model_position = serializers.IntegerField()
    locator_position = serializers.IntegerField()
    locator_probability = serializers.FloatField()
    sentence = serializers.CharField()


class DetailedSerializer(DiagnosisSerializer):
    status = serializers.ChoiceField(Status.choices)
    reviewed_by = serializers.CharField(allow_null=True, help_text="Shown to the incident's team only.")
    corrects = serializers.CharField(allow_null=True)
    stages = PassSerializer(many=True)
    fixes = FixSerializer(many=True)
    usage = UsageSerializer(source="analysis", allow_null=True)
    lessons = serializers.ListField(child=serializers.CharField(), help_text="The incidents that the model was shown.")
    drew_on_runs = serializers.BooleanField(help_text="Its team's outcomes, checks or passed runs went into it.")
    combined = CombinedSerializer(allow_null=True, help_text="With the locator's answer, for the team that asked.")

    class Meta(DiagnosisSerializer.Meta):
        added = ["status", "reviewed_by", "corrects", "stages", "fixes", "usage", "lessons", "drew_on_runs", "combined"]
        fields = [*DiagnosisSerializer.Meta.fields, *added]


class CampSerializer(serializers.Serializer[Any]):
    position = serializers.IntegerField(allow_null=True)
    confirmed = serializers.BooleanField()
    steps_from_confirmed = serializers.IntegerField(allow_null=True)
    diagnoses = DiagnosisSerializer(many=True)


class ComparisonSerializer(serializers.Serializer[Any]):
    steps = CampSerializer(many=True)


def either(name: str, *shapes: Any) -> PolymorphicProxySerializer:
    return PolymorphicProxySerializer(name, list(shapes), resource_type_field_name=None)


class DiagnosisEndpoint(Endpoint):
    def diagnosis(self, uid: str) -> Diagnosis:
        asked_for = Analysis.objects.filter(team=self.actor.team, uid=uid).values_list("diagnosis__uid", flat=True)
        return get_object_or_404(Diagnosis.objects.visible_to(self.actor.team), uid=asked_for.first() or uid)

    def detailed(self, diagnosis: Diagnosis) -> details.Details:
        return details.describe([diagnosis], diagnosis.incident, self.actor.team)[0]


class Diagnoses(DiagnosisEndpoint):
    @operation(DetailedSerializer, many=True)
    def get(self, id: str) -> object:
        """An incident's diagnoses, newest first."""
        incident = self.incident(id)
        page = self.page(incident.diagnoses.visible_to(self.actor.team).select_related("team"))
        return details.describe(page, incident, self.actor.team)

    @operation(
        DetailedSerializer,
        201,
        responses={201: DetailedSerializer, 202: PendingSerializer},
        request=either("DiagnosisOrRequest", NewDiagnosis, DiagnosisRequest),
    )
    def post(self, id: str) -> object:
        """Add a diagnosis, which is redacted and stored once; or name a `method`, to have one made."""
        incident, body = self.incident(id), bodies.read_json(self.request._request, limits.MAX_TEXT_KB)
        if isinstance(body, dict) and "method" in body and "explanation" not in body:
            asked = validated(DiagnosisRequest, body, bodies.BODY)
            conditioning = analyses.Conditioning(**asked.model_dump(exclude={"method"}))
            analysis = analyses.start_analysis(self.actor, incident, Method(asked.method), conditioning)
            return Response(PendingSerializer(analysis).data, 202)
        new = validated(NewDiagnosis, body, bodies.BODY)
        draft = DiagnosisDraft(**new.model_dump(exclude={"visibility"}))
        return self.detailed(diagnoses.add_diagnosis(self.actor, incident, draft, new.visibility))


class OneDiagnosis(DiagnosisEndpoint):
    @operation(DetailedSerializer, responses=either("Followed", DetailedSerializer, PendingSerializer), query=Wait)
    def get(self, id: str) -> object:
        """One diagnosis. One that was asked for can be followed until it is `ready` or `failed`."""
        team = self.actor.team
        asked_for = Analysis.objects.filter(team=team, uid=id, incident__in=Incident.objects.visible_to(team))
        waiting.wait_until(lambda: not asked_for.filter(status__in=UNFINISHED).exists(), self.query(Wait).wait)
        if pending := asked_for.filter(diagnosis=None).first():
            return Response(PendingSerializer(pending).data)
        return self.detailed(self.diagnosis(id))

    @operation(DetailedSerializer, request=DiagnosisChange)
    def patch(self, id: str) -> object:
        """Edit, confirm, reject, share or unshare a diagnosis."""
        diagnosis, change = self.diagnosis(id), self.body(DiagnosisChange)
        with transaction.atomic():
            if change.explanation:
                diagnosis = edits.edit_diagnosis(self.actor, diagnosis, change.explanation)
            if change.state:
                diagnosis = diagnoses.review_diagnosis(self.actor, diagnosis, change.state)
            if change.visibility:
                diagnosis = diagnoses.share_diagnosis(self.actor, diagnosis, change.visibility)
        return self.detailed(diagnosis)

    @operation(None, 204)
    def delete(self, id: str) -> None:
        """Delete a diagnosis that your team wrote."""
        diagnoses.delete_diagnosis(self.actor, self.diagnosis(id))


class DiagnosisCorrection(DiagnosisEndpoint):
    @operation(DetailedSerializer, 201, request=Correction)
    def post(self, id: str) -> object:
        """Reject a diagnosis, and confirm a corrected copy of it."""
        return self.detailed(diagnoses.correct_diagnosis(self.actor, self.diagnosis(id), self.body(Correction)))


class Comparison(Endpoint):
    @operation(ComparisonSerializer)
    def get(self, id: str) -> object:
        """An incident's diagnoses, grouped by the step that they blame."""
        seen = overview(self.incident(id), self.actor.team)
        return {"steps": agreement.group_by_step(seen.diagnoses)}
