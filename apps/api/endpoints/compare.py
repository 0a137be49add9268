from typing import Any

from pydantic import Field
from rest_framework import serializers

from apps.api.base import Endpoint, operation
from apps.diagnosis import divergence
from apps.diagnosis.divergence import Change, Row
from apps.incidents import storage
from apps.incidents.drafts import Strict
from apps.runs import lookup

MAX_DIFFERENCES = 200


class RunPair(Strict):
    left: str = Field(description="A run's or an incident's id, or a trace id.")
    right: str


class SegmentSerializer(serializers.Serializer[Any]):
    text = serializers.CharField()
    is_changed = serializers.BooleanField()


class ComparedStepSerializer(serializers.Serializer[Any]):
    position = serializers.IntegerField()
    name = serializers.CharField(help_text="Of the tool or the speaker.")
    segments = SegmentSerializer(many=True, help_text="Its text, shortened to what differs and what is around that.")


class StepDifferenceSerializer(serializers.Serializer[Any]):
    change = serializers.CharField(help_text=f"One of {', '.join(Change)}.")
    weight = serializers.CharField(help_text="`slight`, `notable` or `decisive`.")
    sentence = serializers.CharField()
    left = ComparedStepSerializer(allow_null=True)
    right = ComparedStepSerializer(allow_null=True)


class DivergenceSerializer(serializers.Serializer[Any]):
    first = StepDifferenceSerializer(allow_null=True, help_text="The first that matters. Null if only wording differs.")
    differences = StepDifferenceSerializer(many=True, help_text=f"In order, up to {MAX_DIFFERENCES}.")
    is_partial = serializers.BooleanField(help_text="There are more, or the runs are too long to line up whole.")


class Compare(Endpoint):
    @operation(DivergenceSerializer, query=RunPair)
    def get(self) -> object:
        """Line up any two runs, and say what differs within their steps."""
        asked = self.query(RunPair)
        runs = (lookup.with_steps(self.actor.team, given).trajectory.events for given in (asked.left, asked.right))
        found = divergence.compare(*runs)
        differing = [row for row in found.rows if row.weight]
        return {
            "first": None if found.lead is None else _difference(found.rows[found.lead]),
            "differences": [*map(_difference, differing[:MAX_DIFFERENCES])],
            "is_partial": found.is_partial or len(differing) > MAX_DIFFERENCES,
        }


class FirstDifferenceSerializer(serializers.Serializer[Any]):
    position = serializers.IntegerField(allow_null=True, help_text="In the first run. Null if only wording differs.")


class FirstDifference(Endpoint):
    @operation(FirstDifferenceSerializer)
    def get(self, id: str, other: str) -> object:
        """The first step at which two incidents' runs differ in a way that matters."""
        runs = (storage.read_trajectory(self.incident(uid)).events for uid in (id, other))
        return {"position": divergence.first_difference(*runs)}


def _difference(row: Row) -> dict[str, object]:
    left, right = (
        side and {"position": side.position, "name": side.name, "segments": segments}
        for side, segments in zip((row.left, row.right), row.segments, strict=True)
    )
    told = {"change": row.change, "weight": row.weight.name.lower(), "sentence": row.sentence}
    return told | {"left": left, "right": right}
