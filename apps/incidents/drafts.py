"""A diagnosis before it is stored."""

from enum import StrEnum
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from apps.core.errors import Invalid
from apps.incidents.shapes import Many, Report
from apps.teams.models import Visibility


class Method(StrEnum):
    MANUAL = "manual"  # written by a person or a client
    REPORT = "report"  # another tool's report
    RULES = "rules"  # symptoms that detectors marked: leads, never a cause
    MEMORY = "memory"  # the locator's first suspect: a lead, until it is confirmed
    ALL_AT_ONCE = "all_at_once"  # this and the rest ask an LLM
    STEP_BY_STEP = "step_by_step"
    BINARY_SEARCH = "binary_search"
    DEEP = "deep"


LEADS = (Method.RULES, Method.MEMORY)


class State(StrEnum):
    PROPOSED = "proposed"
    CONFIRMED = "confirmed"
    REJECTED = "rejected"


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


Position = Annotated[int, Field(ge=0, strict=True, description="A step's place in the run, from 0.")]
Words = Annotated[str, AfterValidator(_not_blank)]


class Strict(BaseModel):
    """The hub's own shapes refuse unknown fields, so that a typo cannot drop a value unnoticed."""

    model_config = ConfigDict(extra="forbid")


class Evidence(Strict):
    position: Position | None = None
    quote: str
    failure_mode: str | None = None


class Cause(Strict):
    """What any diagnosis says."""

    explanation: str
    position: Position | None = None
    agent: str | None = Field(None, description="Defaults to the agent of the step at `position`.")
    failure_mode: str | None = None
    evidence: Many[Evidence] = []
    source: str | None = Field(None, description="The tool or model that made it.")
    state: State = State.PROPOSED

    def check_positions(self, step_count: int, name: str) -> None:
        for position in (self.position, *(item.position for item in self.evidence)):
            if position is not None and position >= step_count:
                raise Invalid(f"{name} names position {position}, but the run's steps are 0 to {step_count - 1}.")


class DiagnosisDraft(Cause):
    method: Method = Method.MANUAL
    report: Report | None = None


class Correction(Strict):
    """What is left out stays as it was."""

    explanation: Words = Field("", validate_default=False)
    position: Position | None = None
    agent: str | None = None
    failure_mode: str | None = None

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.model_fields_set:
            raise ValueError("must change the explanation, the position, the agent or the failure mode")
        return self


class NoteDraft(Strict):
    text: Words


class VisibilityChange(Strict):
    visibility: Visibility
