from typing import Any

from pydantic import Field
from rest_framework import serializers

from apps.api.base import Endpoint, operation
from apps.api.serializers import ReasonSerializer
from apps.detection import queries, training
from apps.incidents.drafts import Strict
from apps.incidents.shapes import Trajectory


class DetectQuery(Strict):
    trajectory: Trajectory = Field(description="It is never stored or logged.")


class DetectorSerializer(serializers.Serializer[Any]):
    learned_from = serializers.IntegerField(help_text="Runs with an outcome. With 0, it goes by the signs alone.")
    passed = serializers.IntegerField()
    failed = serializers.IntegerField()
    auroc = serializers.FloatField(allow_null=True, help_text="Cross-validated. 0.5 is chance, and 1 is perfect.")
    basis = serializers.CharField()


class DetectionSerializer(DetectorSerializer):
    probability = serializers.FloatField()
    reasons = ReasonSerializer(many=True)


class Detect(Endpoint):
    writes = False

    @operation(DetectorSerializer)
    def get(self) -> object:
        """What this project's detector has learned from, and how good it is."""
        return queries.standing(training.model_of(self.project))

    @operation(DetectionSerializer, request=DetectQuery)
    def post(self) -> object:
        """The probability that a run failed, by what this project's outcomes teach."""
        return queries.detect(self.actor, self.project, self.body(DetectQuery, max_kb=None).trajectory)
