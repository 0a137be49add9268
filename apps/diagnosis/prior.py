"""Each step's chance of being the guilty one before any diagnosis, from the run's findings and its shape."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from apps.contrast.findings import Finding, Kind
from apps.detection.outline import Outline
from apps.diagnosis.acts import IDLE, Act
from apps.diagnosis.heuristics import Shape

# These name no fault, and the run's shape already favours the first change.
NO_CAUSE = (Kind.UNKNOWN, Kind.FIRST_CHANGE)

# The signs of a run's shape overlap, so their product would be too sure.
SHAPE_TRUST = 0.8
# No finding is so sure that diagnoses could not overrule it.
SUREST = 0.97
# A finding below this counts for less than it claims, since a weak sign is more often a symptom than the cause.
FIRM = 0.5
# A crash is certain, but says little of which earlier step led to it.
CRASH_SHARE = 0.1


class Prior(NamedTuple):
    logs: NDArray[np.float64]  # of the probabilities, by position
    lifts: NDArray[np.float64]  # how much of that the findings added
    findings: dict[int, Finding]  # the first that counts against each step


def of_run(run: Outline, acts: Sequence[Act], shapes: Sequence[Shape], findings: Sequence[Finding]) -> Prior:
    """Each finding takes its share, and the run's shape divides the rest."""
    by_shape = special.log_softmax([SHAPE_TRUST * shape.log_odds for shape in shapes])
    shares, blamed, crashes = np.zeros(len(acts)), dict[int, Finding](), {crash.position for crash in run.crashes}
    for finding in (finding for finding in findings if finding.kind not in NO_CAUSE):
        position = _blamed(finding, acts)
        blamed.setdefault(position, finding)
        is_crash = finding.kind == Kind.ERROR and finding.position in crashes and position != finding.position
        shares[position] += CRASH_SHARE if is_crash else finding.probability * min(1, finding.probability / FIRM)
    shares *= SUREST / max(SUREST, shares.sum())
    logs = np.log(shares + (1 - shares.sum()) * np.exp(by_shape))
    return Prior(logs, logs - by_shape, blamed)


def _blamed(finding: Finding, acts: Sequence[Act]) -> int:
    """An error or a complaint only shows the fault, so it counts against the last decision before it."""
    if finding.kind == Kind.CHECK:
        return finding.position
    return next((n for n in range(finding.position, -1, -1) if acts[n] not in IDLE), finding.position)
