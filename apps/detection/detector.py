"""The probability that a run failed, from the signs that need no history and from a project's own outcomes."""

import io
import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from pydantic import BaseModel

from apps.detection import features, learning, results, signs
from apps.detection.evidence import Evidence, Weighed
from apps.detection.learned import Learned, Training
from apps.detection.outline import outline
from apps.incidents.shapes import Trajectory
from apps.runs.outcomes import Reason

# Raise it with any change to the features or to what is stored. Models of another version are trained again.
VERSION = 2

MAX_RUNS = 1000  # training is cubic in it
# Of the rarer outcome: learning starts at the first count, and has its full say from the second.
FEWEST, ENOUGH = 5, 15

MAX_REASONS = 3
LEAST_WEIGHT = 0.2  # in log odds, of a reason for a run that probably passed
SUREST = 0.99


class Suspicion(BaseModel):
    probability: float
    reasons: list[Reason]


@dataclass(frozen=True, eq=False)
class Model:
    passed: int = 0
    failed: int = 0
    auroc: float | None = None  # with whole tasks left out, unless the runs are too alike for that
    auroc_known_tasks: float | None = None  # with single runs left out, so other runs of their tasks are known
    learned: Learned | None = None

    def judge(self, trajectory: Trajectory) -> Suspicion:
        run = outline(trajectory)
        found = signs.in_outline(run)
        first = {sign.kind: sign for sign in reversed(found)}
        log_odds = learning.PRIOR + sum(learning.SIGN_PRIORS[kind] for kind in first)
        weights, others = learning.SIGN_WEIGHTS, list[Weighed]()
        if self.learned:
            trust = min(1, (min(self.passed, self.failed) - FEWEST + 1) / (ENOUGH - FEWEST + 1))
            evidence = Evidence(self.learned, run, found)
            log_odds += trust * (evidence.log_odds - log_odds)
            weights = weights + trust * (self.learned.weights[learning.SIGNS_AT] - weights)
            others = [(trust * weight, reason) for weight, reason in evidence.reasons()]
        shown = [
            (weight, first[kind].reason) for kind, weight in zip(signs.Kind, weights, strict=True) if kind in first
        ]
        weighed = sorted([*shown, *others], key=lambda pair: -pair[0])
        least = LEAST_WEIGHT if log_odds < 0 else 0
        return Suspicion(
            # Squeezed and not clipped, so that the surest runs keep their order.
            probability=float(1 - SUREST + (2 * SUREST - 1) * learning.probability(log_odds)),
            reasons=[reason for weight, reason in weighed[:MAX_REASONS] if weight > least],
        )

    def to_bytes(self) -> bytes:
        header = np.array([VERSION, self.passed, self.failed, self.auroc, self.auroc_known_tasks], float)
        arrays: dict[str, Any] = {"header": header, **(self.learned.to_arrays() if self.learned else {})}
        np.savez_compressed(buffer := io.BytesIO(), **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        """One of another version comes back untrained."""
        if not data.startswith(b"PK"):
            return UNTRAINED
        with np.load(io.BytesIO(data), allow_pickle=False) as stored:
            arrays = dict(stored)
        version, passed, failed, *qualities = arrays.pop("header").tolist()
        if version != VERSION:
            return UNTRAINED
        auroc, known = (None if math.isnan(quality) else quality for quality in qualities)
        return cls(int(passed), int(failed), auroc, known, Learned.from_arrays(arrays) if arrays else None)


UNTRAINED = Model()


def train(examples: Iterable[tuple[Trajectory, bool]], failure_rate: float | None = None) -> Model:
    """True is failed. Give the `failure_rate` of the traffic where the examples are not a fair sample of it."""
    runs, outcomes = [], []
    for trajectory, has_failed in islice(examples, MAX_RUNS):
        run = outline(trajectory)
        runs.append(features.of_run(run, signs.in_outline(run), results.result_of(run)))
        outcomes.append(has_failed)
    failed = sum(outcomes)
    passed = len(outcomes) - failed
    if min(passed, failed) < FEWEST:
        return Model(passed, failed)
    training = Training(runs, np.array(outcomes, bool))
    learned = training.learned()
    if failure_rate is not None:
        rate = min(SUREST, max(1 - SUREST, failure_rate))
        learned.weights[0] += math.log(rate / (1 - rate) * passed / failed)
    known = training.auroc(np.arange(len(runs)))
    new = training.auroc(learning.tasks_of(training.likeness))
    return Model(passed, failed, known if new is None else new, known, learned)
