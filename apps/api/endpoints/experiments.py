from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter
from pydantic import Field
from rest_framework import serializers

from apps.api.base import Endpoint, WholeListSerializer, operation
from apps.api.serializers import AssessmentField
from apps.fixes import experiments
from apps.fixes.drafts import ExperimentDraft, Withdrawal
from apps.fixes.models import Experiment, Verdict
from apps.incidents.drafts import VisibilityChange
from apps.usecases.fixes import add_experiment, share_replication, withdraw_experiment

KEY = "Posting again with the same key counts once."


class NewExperiment(ExperimentDraft):
    idempotency_key: str | None = Field(None, min_length=1, description=KEY)


class ExperimentSerializer(serializers.ModelSerializer[Experiment]):
    id = serializers.CharField(source="uid")
    team = serializers.CharField(source="team.slug")
    author = serializers.SerializerMethodField(help_text="Only for its own team.")
    certificate = serializers.JSONField(allow_null=True)
    withdrawn_by = serializers.SerializerMethodField(help_text="Only for its own team.")

    class Meta:
        model = Experiment
        fields = ["id", "team", "author", "replicator", "visibility", *ExperimentDraft.model_fields, "created_at"]
        fields += ["withdrawn_at", "withdrawn_by", "withdrawal_reason"]

    def get_author(self, row: Experiment) -> str | None:
        return row.author if self._is_own(row) else None

    def get_withdrawn_by(self, row: Experiment) -> str | None:
        return row.withdrawn_by if self._is_own(row) else None

    def _is_own(self, row: Experiment) -> bool:
        return bool(row.team_id == self.context["request"].auth.team.pk)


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


class ReplicationsSerializer(WholeListSerializer):
    results = ReplicationSerializer(many=True)


class Experiments(Endpoint):
    @operation(ExperimentSerializer, many=True)
    def get(self, id: str) -> object:
        """A fix's experiments, newest first."""
        return self.page(self.fix(id).experiments.visible_to(self.actor.team).select_related("team"))

    @operation(
        RecordedSerializer,
        201,
        request=NewExperiment,
        parameters=[OpenApiParameter("Idempotency-Key", str, OpenApiParameter.HEADER, description=KEY)],
    )
    def post(self, id: str) -> object:
        """Record reruns with and without the fix. The verdict is of all that your team has run on it."""
        fix, new = self.fix(id), self.body(NewExperiment)
        draft = ExperimentDraft(**new.model_dump(exclude={"idempotency_key"}))
        row = add_experiment(self.actor, fix, draft, new.idempotency_key or self.request.headers.get("Idempotency-Key"))
        return _judged(row)


class ExperimentWithdrawal(Endpoint):
    @operation(RecordedSerializer, request=Withdrawal)
    def post(self, id: str) -> object:
        """Withdraw a mistaken experiment of your team, for good. It stays listed, and cannot help to verify."""
        row = get_object_or_404(Experiment.objects.visible_to(self.actor.team), uid=id)
        return _judged(withdraw_experiment(self.actor, row, self.body(Withdrawal)))


class Replications(Endpoint):
    @operation(ReplicationsSerializer, operation_id="fixes_replications")
    def get(self, id: str) -> object:
        """What other teams found when they tried the fix, each team apart."""
        return {"results": experiments.replications(self.fix(id), self.actor.team)}

    @operation(ReplicationsSerializer, request=VisibilityChange)
    def patch(self, id: str) -> object:
        """Share or unshare all of your team's experiments on another team's fix."""
        share_replication(self.actor, self.fix(id), self.body(VisibilityChange).visibility)
        return self.get(self.request, id=id)


def _judged(row: Experiment) -> dict[str, object]:
    return {"experiment": row, "assessment": experiments.assessment_with(row), "replication": bool(row.replicator)}
