from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from pydantic import Field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Endpoint, NewestFirst
from apps.api.endpoints.incidents import VisibilityChange
from apps.api.serializers import AssessmentField
from apps.fixes import experiments
from apps.fixes.drafts import ExperimentDraft
from apps.fixes.models import Experiment, Verdict
from apps.usecases.experiments import add_experiment, share_replication

KEY = "Posting again with the same key counts once."


class NewExperiment(ExperimentDraft):
    idempotency_key: str | None = Field(None, min_length=1, description=KEY)


class ExperimentSerializer(serializers.ModelSerializer[Experiment]):
    id = serializers.CharField(source="uid")
    team = serializers.CharField(source="team.slug")
    certificate = serializers.JSONField(allow_null=True)

    class Meta:
        model = Experiment
        fields = ["id", "team", "replicator", "visibility", *ExperimentDraft.model_fields, "created_at"]


class JudgedSerializer(serializers.Serializer[Any]):
    verdict = serializers.ChoiceField(Verdict.choices, source="assessment.verdict")
    sentence = serializers.CharField(source="assessment.sentence")
    assessment = AssessmentField()


class RecordedSerializer(JudgedSerializer):
    id = serializers.CharField(source="experiment.uid")
    fix = serializers.CharField(source="experiment.fix.uid")
    replication = serializers.BooleanField(help_text="The fix is another team's, so this is your team's own verdict.")


class ReplicationSerializer(JudgedSerializer):
    team = serializers.CharField()


class ReplicationsSerializer(serializers.Serializer[Any]):
    results = ReplicationSerializer(many=True)


class Experiments(Endpoint):
    pagination_class = NewestFirst

    @extend_schema(responses=ExperimentSerializer(many=True))
    def get(self, request: Request, id: str) -> Response:
        """A fix's experiments, newest first."""
        visible = self.fix(id).experiments.visible_to(self.actor.team).select_related("team")
        return self.page_reply(ExperimentSerializer, self.page(visible))

    @extend_schema(
        request=NewExperiment,
        parameters=[OpenApiParameter("Idempotency-Key", str, OpenApiParameter.HEADER, description=KEY)],
        responses={201: RecordedSerializer},
    )
    def post(self, request: Request, id: str) -> Response:
        """Record reruns with and without the fix. The verdict is of all that your team has run on it."""
        fix, new = self.fix(id), self.body(NewExperiment)
        draft = ExperimentDraft(**new.model_dump(exclude={"idempotency_key"}))
        row = add_experiment(self.actor, fix, draft, new.idempotency_key or request.headers.get("Idempotency-Key"))
        recorded = {
            "experiment": row,
            "assessment": experiments.assessment_with(row),
            "replication": bool(row.replicator),
        }
        return self.reply(RecordedSerializer, recorded, 201)


class Replications(Endpoint):
    @extend_schema(operation_id="fixes_replications", responses=ReplicationsSerializer)
    def get(self, request: Request, id: str) -> Response:
        """What other teams found when they tried the fix, each team apart."""
        return self.reply(ReplicationsSerializer, {"results": experiments.replications(self.fix(id), self.actor.team)})

    @extend_schema(request=VisibilityChange, responses=ReplicationsSerializer)
    def patch(self, request: Request, id: str) -> Response:
        """Share or unshare all of your team's experiments on another team's fix."""
        share_replication(self.actor, self.fix(id), self.body(VisibilityChange).visibility)
        return self.get(request, id)
