"""What goes into explaining a failed run, and what comes out. All of it is redacted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from apps.core.types import Json
from apps.incidents.shapes import Trajectory
from apps.runs.outcomes import Reason

# The steps of one of the baseline's runs, or None once they are gone. Quotes of passed runs come from here.
ReadRun = Callable[[int], Trajectory | None]


class Kind(StrEnum):
    """The API shows these."""

    CHECK = "check"
    ERROR = "error"
    FALSE_SUCCESS = "false_success"
    LOOP = "loop"
    UNWANTED_CHANGE = "unwanted_change"
    WRONG_ARGUMENT = "wrong_argument"
    MISSING_STEP = "missing_step"
    HAND_OVER = "hand_over"
    WRONG_ANSWER = "wrong_answer"
    NO_ANSWER = "no_answer"
    HABIT = "habit"  # of a coding agent
    FEEDBACK = "feedback"  # from the user, a person or an evaluator
    FIRST_CHANGE = "first_change"  # a place to start, for want of evidence
    UNKNOWN = "unknown"


class BrokenCheck(NamedTuple):
    uid: str
    sentence: str  # the rule
    reason: Reason


@dataclass(frozen=True)
class FailedRun:
    trajectory: Trajectory
    expected: Json = None
    reasons: Sequence[Reason] = ()  # why a person, an evaluator or the file says that it failed
    broken_checks: Sequence[BrokenCheck] = ()


@dataclass(frozen=True)
class Finding:
    """One thing that went wrong."""

    kind: Kind
    position: int  # for something left undone, the step at which it was due
    probability: float  # that this is the guilty step
    text: str  # a sentence about this run, with its evidence quoted
    title: str  # of its problem, so it holds nothing that is true of this run alone
    fingerprint: tuple[str, ...]  # equal for the same fault, whatever the request, the customer or the framework
    is_omission: bool = False
    uses_other_runs: bool = False  # then only the project's team may see it


@dataclass(frozen=True)
class Explanation:
    findings: list[Finding]  # never empty; the first is the fault by which the run is grouped
    like_runs: int = 0  # passed runs of like tasks
    nearest_run: int | None = None  # the passed run to show beside it


class Trait(NamedTuple):
    """Something that a problem's runs share, and passed runs mostly lack."""

    text: str
    runs: int
    of_runs: int
    passed: int
    of_passed: int
