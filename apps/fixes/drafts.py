"""A fix and an experiment before they are stored."""

from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, FiniteFloat, StrictBool, model_validator

from apps.core import limits
from apps.core.errors import Invalid, TooLarge
from apps.core.types import JsonObject
from apps.incidents.drafts import Position, Strict, Words
from apps.redaction.placeholders import PLACEHOLDER

LABEL_LENGTH = 200  # as for a run's tags
REASON_LENGTH = 2000

Label = Annotated[str | None, AfterValidator(lambda text: " ".join((text or "").split()) or None)]


class Strategy(StrEnum):
    """How a directive for a rerun was arrived at."""

    DIAGNOSIS = "diagnosis"  # the hub's own. The others are told only that the run failed.
    REFLEXION = "reflexion"
    CRITIC = "critic"
    AUTOMANUAL = "automanual"


class FixDraft(Strict):
    summary: Words
    change: Any = Field(None, description="The change itself: a diff, a prompt, or any JSON. The hub never runs it.")
    strategy: Strategy | None = Field(None, description="The recovery strategy that it came from, if any.")


class FixEdit(Strict):
    """What is left out stays as it was."""

    summary: Words = Field("", validate_default=False)
    change: Any = None


class Intervention(StrEnum):
    AGENT = "agent"  # its prompt, tools or code. The others edit its history at the anchor:
    REPAIR = "repair"  # the step says what it should have said
    REATTRIBUTE = "reattribute"  # the same words come from another speaker
    SUBSTITUTE = "substitute"  # neutral words of the same length stand in its place
    INJECT = "inject"  # words are added to it


class Trial(Strict):
    failure_recurred: StrictBool | None = Field(description="At its step. Null if the trial crashed.")
    task_passed: StrictBool | None = None


Arm = Annotated[
    list[Annotated[Trial, BeforeValidator(lambda trial: {"failure_recurred": None} if trial is None else trial)]],
    Field(fail_fast=True, description="Null stands for a crashed trial."),
]


class Match(StrEnum):
    EXACT = "exact"
    DISTRIBUTIONAL = "distributional"


class Certificate(Strict):
    """That a run restored at the anchor, with nothing edited, goes on like the live one."""

    kind: Match
    configuration: JsonObject = Field(min_length=1, description="What it holds for: model, versions, settings.")
    calls_matched: int | None = Field(None, ge=1, lt=2**31, description="Exact: all, call by call.")
    random_streams: int | None = Field(None, ge=0, le=1000, description="Exact: those whose position matched too.")
    metric: Words | None = Field(None, description="Distributional: what was compared.")
    margin: FiniteFloat | None = Field(None, gt=0, description="Distributional: the difference that was allowed.")
    difference: FiniteFloat | None = Field(None, description="Distributional: the difference that was seen.")

    @model_validator(mode="after")
    def _makes_its_claim(self) -> Self:
        if self.kind == Match.EXACT and None in (self.calls_matched, self.random_streams):
            raise ValueError("needs calls_matched and random_streams; equal snapshots or grades certify nothing")
        if self.kind == Match.DISTRIBUTIONAL and not (self.metric and self.margin):
            raise ValueError("needs a metric and a margin")
        if self.margin and self.difference and abs(self.difference) > self.margin:
            raise ValueError("has a difference past its own margin")
        return self


class ExperimentDraft(Strict):
    control: Arm = []
    treatment: Arm = []
    anchor: Position | None = Field(None, description="The step that both arms were restored to. Null: the beginning.")
    certificate: Certificate | None = None
    intervention: Intervention = Intervention.AGENT
    environment_restored: bool | None = Field(None, description="Whether the world was put back, with the history.")
    simulated: bool = Field(False, description="A model imagined the runs. They are kept, and never count.")
    note: str | None = None
    release: Label = Field(None, description="The release of the agent that it ran on.")
    commit: Label = Field(None, description="The commit that it ran on.")
    attempt: bool = Field(False, description="The fix is one of several tried in turn, so it needs more evidence.")
    step_only: bool = Field(False, description="One step's prompt was sent to a model again. The task was not run.")

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if not (self.control or self.treatment):
            raise ValueError("has no trial in control or treatment")
        if self.anchor is None and (self.certificate or self.intervention != Intervention.AGENT):
            raise ValueError("needs an anchor for its certificate or its edit of the history")
        return self

    def check(self, step_count: int, name: str) -> None:
        """For new input only: what was stored under a higher limit must still open."""
        if max(len(self.control), len(self.treatment)) > limits.MAX_TRIALS:
            raise TooLarge(f"{name} has more trials in an arm than the limit of {limits.MAX_TRIALS:,}.")
        if self.anchor is not None and self.anchor >= step_count:
            raise Invalid(f"{name} has its anchor at {self.anchor}, but the run's steps are 0 to {step_count - 1}.")
        _check_length(self.release, LABEL_LENGTH, f"{name} has a release")
        _check_length(self.commit, LABEL_LENGTH, f"{name} has a commit")


class Withdrawal(Strict):
    reason: Words = Field(description="What was wrong with the experiment. Whoever sees the experiment sees this.")

    def check(self, name: str) -> None:
        _check_length(self.reason, REASON_LENGTH, f"{name} has a reason")


def _check_length(text: str | None, limit: int, what: str) -> None:
    """A placeholder may be longer than what it hid, and an export must go back in."""
    if text and len(PLACEHOLDER.sub("_", text)) > limit:
        raise TooLarge(f"{what} longer than the limit of {limit:,} characters.")
