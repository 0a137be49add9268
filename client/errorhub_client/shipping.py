"""The part of `Client` that is about trials' traces, and about fixes in production."""

from collections.abc import Iterator
from typing import cast

from errorhub_client.connection import Connection, as_id, given
from errorhub_client.problem_shapes import Problem
from errorhub_client.shapes import Json, JsonObject
from errorhub_client.shipping_shapes import Arm, Branch, BranchComparison, ObservedShipment, Shipment


class ShippingRoutes(Connection):
    def keep_trial(self, experiment_id: str, arm: Arm, index: int, trace_bytes: Json) -> Branch:
        """Keeps a trial's trace as a branch of the incident. It returns before the hub has redacted it.

        `index` is the trial's place in its arm, from 0. The trace is one run, in any format that the hub reads.
        """
        path = f"experiments/{as_id(experiment_id)}/branches"
        return cast(Branch, self.request("POST", path, trace_bytes, arm=arm, index=index))

    def branches(
        self, *, incident: str | None = None, fix: str | None = None, experiment: str | None = None
    ) -> Iterator[Branch]:
        """Your team's, newest first."""
        return self._pages("branches", **_ids(incident=incident, fix=fix, experiment=experiment))

    def compare_branch(self, branch: str) -> BranchComparison:
        """With its incident. It waits until the trace is redacted."""
        return cast(BranchComparison, self.request("GET", f"{self._redacted(branch)}/comparison"))

    def branch_bundle(self, branch: str) -> JsonObject:
        return cast(JsonObject, self.request("GET", f"{self._redacted(branch)}/bundle"))

    def delete_branch(self, branch: str) -> None:
        """Its trial still counts."""
        self.request("DELETE", f"branches/{as_id(branch)}")

    def ship_fix(self, fix: str, release: str, *, problem: str | None = None) -> ObservedShipment:
        """Marks it as shipped, or corrects its release. Name your `problem` if the fix is from another one."""
        body = {"release": release} | _ids(problem=problem)
        return cast(ObservedShipment, self.request("POST", f"fixes/{as_id(fix)}/shipments", body))

    def shipments(self, *, fix: str | None = None, problem: str | None = None) -> Iterator[Shipment]:
        """Your team's, newest first."""
        return self._pages("shipments", **_ids(fix=fix, problem=problem))

    def shipment(self, shipment: str) -> ObservedShipment:
        """With the problem's rate before and after the release."""
        return cast(ObservedShipment, self.request("GET", f"shipments/{as_id(shipment)}"))

    def unship(self, shipment: str) -> None:
        """A problem that was resolved stays so."""
        self.request("DELETE", f"shipments/{as_id(shipment)}")

    def resolve_as_offered(self, shipment: str) -> Problem:
        """The hub refuses unless enough runs have passed without the problem."""
        return cast(Problem, self.request("POST", f"shipments/{as_id(shipment)}/resolve"))

    def _redacted(self, branch: str) -> str:
        """Its path, once its steps can be read."""
        self._follow(path := f"branches/{as_id(branch)}", None)
        return path


def _ids(**names: str | None) -> JsonObject:
    return {key: as_id(name) for key, name in given(**names).items()}
