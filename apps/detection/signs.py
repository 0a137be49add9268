"""Signs of failure that need no history. Each points at a step. None is proof, and the phrases are English."""

from dataclasses import dataclass
from enum import StrEnum

from apps.detection import errors
from apps.detection.outline import outline
from apps.incidents.shapes import Trajectory
from apps.runs.shapes import Reason


class Kind(StrEnum):
    UNRECOVERED = "unrecovered error"
    FALSE_SUCCESS = "success claimed after a failed call"
    LOOP = "repeat with no progress"
    CUT_OFF = "cut-off answer"
    GAVE_UP = "giving up"


@dataclass(frozen=True)
class Sign:
    kind: Kind
    position: int
    text: str

    @property
    def reason(self) -> Reason:
        return Reason(position=self.position, text=self.text)


def signs(trajectory: Trajectory) -> list[Sign]:
    """In the order of the steps."""
    run = outline(trajectory)
    found = errors.in_outline(run)
    return [Sign(Kind.UNRECOVERED, found.position or 0, found.text)] if found else []
