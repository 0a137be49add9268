"""A branch beside its incident."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from apps.branches.models import Branch
from apps.core.errors import Conflict
from apps.diagnosis import alignment, divergence
from apps.incidents import storage
from apps.incidents.shapes import Trajectory
from apps.jobs.models import Status

WAITING = "The trace is still being redacted; ask again in a moment."
FAILED = "The trace could not be redacted, so its steps were not stored. Keep it again to retry."


@dataclass
class Comparison:
    branch: Branch
    original: Trajectory  # the incident's
    rerun: Trajectory

    @cached_property
    def first_difference(self) -> int | None:
        return divergence.compare(self.original.events, self.rerun.events).parts_at()

    @cached_property
    def rows(self) -> list[alignment.Row]:
        """The incident is on the left, so an extra call is one that only the incident makes."""
        return alignment.align(self.original, self.rerun)

    @property
    def calls(self) -> list[alignment.Row]:
        return self.rows[:-1]

    @property
    def differences(self) -> dict[str, int]:
        return dict(Counter(row.difference.value for row in self.rows if row.difference))

    @property
    def sentence(self) -> str:
        position, anchor = self.first_difference, self.branch.experiment.anchor
        if position is None:
            return "The trial takes the same steps as the incident, in about the same words."
        said = f"The trial first differs from the incident at step {position}."
        if anchor is not None and position < anchor:
            said += f" That is before the anchor, step {anchor}: the trace has another format, or it began elsewhere."
        return said


def steps_of(branch: Branch) -> Trajectory:
    if (trajectory := branch.read_trajectory()) is None:
        raise Conflict(FAILED if branch.status == Status.FAILED else WAITING)
    return trajectory


def compare(branch: Branch) -> Comparison:
    return Comparison(branch, storage.read_trajectory(branch.incident), steps_of(branch))
