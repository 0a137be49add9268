"""What a project's runs usually do. It holds hashed terms, numbers and the runs' ids, and no text."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from apps.incidents.shapes import Trajectory
from apps.runs.outcomes import Outcome

# Raise it with any change to what is stored or to a fingerprint. Baselines are built again, and runs grouped again.
VERSION = 1


class Example(NamedTuple):
    run: int
    trajectory: Trajectory
    outcome: Outcome  # unknown runs fill in where few have passed


@dataclass(frozen=True, eq=False)
class Baseline:
    passed: int = 0  # with the unknown ones

    def to_bytes(self) -> bytes:
        return json.dumps(self.passed).encode()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Baseline":
        return cls(json.loads(data))


EMPTY = Baseline()


def build(examples: Iterable[Example]) -> Baseline:
    return Baseline(sum(example.outcome != Outcome.FAILED for example in examples))
