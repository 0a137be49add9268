from typing import Any

from pydantic import Field

from apps.api.base import Endpoint, operation
from apps.api.serializers import LocatedSerializer
from apps.diagnosis import leads
from apps.incidents import storage
from apps.incidents.drafts import Strict
from apps.incidents.shapes import Trajectory


class LocateQuery(Strict):
    """A query is never stored or logged."""

    trajectory: Trajectory
    k: int = Field(leads.DEFAULT_SUSPECTS, ge=1, le=100)
    project: str | None = Field(None, description="Whose passed runs and checks to use. By default the token's.")
    expected: Any = Field(None, description="What should have happened: a reference answer, a failing test.")


class Locate(Endpoint):
    writes = False

    @operation(LocatedSerializer, request=LocateQuery)
    def post(self) -> object:
        """The steps that most likely caused a run's failure, by its signs, passed runs and confirmed diagnoses."""
        query = self.body(LocateQuery, max_kb=None)
        return leads.of_query(self.actor, self.own_project(query.project), query.trajectory, query.expected, query.k)


class Suspects(Endpoint):
    @operation(LocatedSerializer)
    def get(self, id: str) -> object:
        """The same for a stored incident."""
        incident = self.incident(id)
        return leads.of_incident(self.actor.team, incident, storage.read_trajectory(incident))
