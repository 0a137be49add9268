"""What the runs of one problem share, and passed runs lack."""

from collections.abc import Sequence

from apps.contrast.baseline import Baseline
from apps.contrast.findings import ReadRun, Trait
from apps.incidents.shapes import Trajectory


def shared_by(runs: Sequence[Trajectory], baseline: Baseline, read: ReadRun) -> list[Trait]:
    """The most telling first."""
    return []
