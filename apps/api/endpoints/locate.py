from typing import Any

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Endpoint
from apps.api.serializers import LocatedSerializer
from apps.diagnosis import divergence, leads
from apps.incidents import storage
from apps.incidents.drafts import Strict
from apps.incidents.shapes import Trajectory


class LocateQuery(Strict):
    """A query is never stored or logged."""

    trajectory: Trajectory
    k: int = Field(leads.DEFAULT_SUSPECTS, ge=1, le=100)


class Locate(Endpoint):
    writes = False

    @extend_schema(request=LocateQuery, responses=LocatedSerializer)
    def post(self, request: Request) -> Response:
        """The steps that most likely caused a run's failure, by what your team's confirmed diagnoses teach."""
        query = self.body(LocateQuery, max_kb=None)
        return self.reply(LocatedSerializer, leads.locate(self.actor.team, query.trajectory, query.k))


class Suspects(Endpoint):
    @extend_schema(responses=LocatedSerializer)
    def get(self, request: Request, id: str) -> Response:
        """The same for a stored incident."""
        trajectory = storage.read_trajectory(self.incident(id))
        return self.reply(LocatedSerializer, leads.locate(self.actor.team, trajectory))


class PartingSerializer(serializers.Serializer[Any]):
    position = serializers.IntegerField(allow_null=True, help_text="Null if the runs are alike to the end.")


class FirstDifference(Endpoint):
    @extend_schema(responses=PartingSerializer)
    def get(self, request: Request, id: str, other: str) -> Response:
        """The first step at which two incidents' runs differ."""
        runs = (storage.read_trajectory(self.incident(uid)).events for uid in (id, other))
        return self.reply(PartingSerializer, {"position": divergence.first_difference(*runs)})
