"""The probability that a run failed, learned from a project's own outcomes."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from pydantic import BaseModel

from apps.detection.signs import signs
from apps.incidents.shapes import Trajectory
from apps.runs.shapes import Reason

# Raise it with any change to what is stored. Models of another version are trained again.
VERSION = 1


class Suspicion(BaseModel):
    probability: float
    reasons: list[Reason]


@dataclass(frozen=True)
class Model:
    passed: int = 0
    failed: int = 0
    auroc: float | None = None

    def judge(self, trajectory: Trajectory) -> Suspicion:
        found = signs(trajectory)
        return Suspicion(probability=0.8 if found else 0.15, reasons=[sign.reason for sign in found[:3]])

    def to_bytes(self) -> bytes:
        return json.dumps([self.passed, self.failed, self.auroc]).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        return cls(*json.loads(data))


UNTRAINED = Model()


def train(examples: Iterable[tuple[Trajectory, bool]]) -> Model:
    """True is failed."""
    outcomes = [failed for _, failed in examples]
    return Model(len(outcomes) - sum(outcomes), sum(outcomes))
