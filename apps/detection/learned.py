"""What training leaves behind, and how it is stored: numbers and hashed terms, and no text of any run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from apps.detection import learning
from apps.detection.features import Features
from apps.detection.learning import Array, Likeness, Scales, Sketches

FOLDS = 5
IN_BYTES = ("tasks", "parts")


@dataclass(frozen=True, eq=False)
class Learned:
    scales: Scales
    runs: Sketches
    failed: Array
    pulls: Array  # each run's weight in the first stage
    word_weights: Array
    weights: Array  # of the second stage
    callers: Array  # for each tool's slot, how many passed and how many failed runs called it

    def to_arrays(self) -> dict[str, Array]:
        arrays = {**vars(self), **vars(self.scales), **vars(self.runs)}
        del arrays["scales"], arrays["runs"]
        return arrays | {name: np.round(arrays[name] * learning.LEVELS).astype(np.int8) for name in IN_BYTES}

    @classmethod
    def from_arrays(cls, stored: Mapping[str, Array]) -> "Learned":
        arrays = dict(stored)
        arrays |= {name: arrays[name].astype(np.float32) / learning.LEVELS for name in IN_BYTES}
        scales, runs = ({field.name: arrays.pop(field.name) for field in fields(part)} for part in (Scales, Sketches))
        return cls(Scales(**scales), Sketches(**runs), **arrays)


class Training:
    def __init__(self, runs: Sequence[Features], failed: Array) -> None:
        self.failed, self.scales = failed, Scales.of(runs)
        self.sketches = self.scales.sketch(runs)
        self.signs = np.array([run.signs for run in runs])
        self.words = [self.scales.words(run) for run in runs]
        self.callers = np.zeros((learning.TOOL_SLOTS, 2), np.int32)
        for run, has_failed in zip(runs, failed, strict=True):
            self.callers[run.tools.terms % learning.TOOL_SLOTS, int(has_failed)] += 1
        likeness = Likeness.between(self.sketches, self.sketches)
        self.likeness = replace(likeness, kernel=likeness.kernel + learning.word_kernel(self.words))

    def learned(self) -> Learned:
        pulls, weights = learning.fit(self.likeness, self.sketches.trend, self.signs, self.failed)
        word_weights = learning.word_weights(self.words, pulls)
        return Learned(self.scales, self.sketches, self.failed, pulls, word_weights, weights, self.callers)

    def auroc(self, groups: Array) -> float | None:
        """Both stages are fitted without each fold. Pairs are compared within a fold, since base rates differ."""
        folds, ordered, pairs = self._folds(groups), 0.0, 0
        for fold in range(FOLDS):
            known, new = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
            if len(known) < len(new) / 2 or any(len(set(self.failed[side])) < 2 for side in (known, new)):
                continue
            odds, failed = self._log_odds(known, new), self.failed[new]
            gaps = odds[failed][:, None] - odds[~failed]
            ordered, pairs = ordered + (np.sign(gaps.round(6)).sum() + gaps.size) / 2, pairs + gaps.size
        return float(ordered / pairs) if pairs >= len(self.failed) / 2 else None

    def _folds(self, groups: Array) -> Array:
        """Groups are dealt out from the largest down, and those that fail alike go to different folds."""
        sizes = np.bincount(groups)
        order = np.lexsort((np.bincount(groups, self.failed), -sizes))
        return np.asarray(np.argsort(order)[groups] % FOLDS)

    def _log_odds(self, known: Array, new: Array) -> Array:
        trend, failed = self.sketches.trend, self.failed[known]
        pulls, weights = learning.fit(self.likeness.part(known, known), trend[known], self.signs[known], failed)
        likeness = self.likeness.part(new, known)
        scores = trend[new] + likeness.kernel @ pulls
        return np.asarray(learning.inputs(scores, likeness.agreement(failed), self.signs[new]) @ weights)
