"""The part of `Client` that is about trials' traces, and about fixes in production."""

from typing import Literal, TypedDict, cast

from errorhub_client.connection import Connection, as_id
from errorhub_client.shapes import Json

Arm = Literal["control", "treatment"]


class Branch(TypedDict):
    id: str
    url: str
    status: Literal["queued", "ready", "failed"]


class ShippingRoutes(Connection):
    def keep_trial(self, experiment_id: str, arm: Arm, index: int, trace_bytes: Json) -> Branch:
        """Keeps a trial's trace as a branch of the incident. It returns before the hub has redacted it.

        `index` is the trial's place in its arm, from 0. The trace is one run, in any format that the hub reads.
        """
        path = f"experiments/{as_id(experiment_id)}/branches"
        return cast(Branch, self.request("POST", path, trace_bytes, arm=arm, index=index))
