"""What is said about a run, as plain data. The redactor gets every text field of these."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, StringConstraints, model_validator

from apps.core.fields import UID_PATTERN
from apps.incidents.drafts import Strict
from apps.incidents.shapes import Manifest, Trajectory
from apps.runs.outcomes import Outcome, Reason, Source


class Explanation(Reason):
    source: Source


class Remarks(BaseModel):
    """A run's text beside its steps."""

    trace_id: str | None = None
    title: str | None = None
    expected: Any = None
    explanations: list[Explanation] = []  # of its marks
    suspicions: list[Reason] = []  # the detector's

    def explain(self, source: Source, reason: Reason | None) -> None:
        others = [explanation for explanation in self.explanations if explanation.source != source]
        self.explanations = others + ([Explanation(source=source, **dict(reason))] if reason else [])


class Contents(BaseModel):
    trajectory: Trajectory
    manifest: Manifest = Manifest()


class Feedback(Strict):
    outcome: Outcome = Field(description="`unknown` takes back what this source said.")
    source: Literal[Source.EVALUATOR, Source.PERSON] = Field(Source.EVALUATOR, description="A person's word wins.")
    reason: str | None = None
    expected: Any = Field(None, description="What should have happened: a reference answer, a failing test.")


class AddressedFeedback(Feedback):
    """Name the run by one of `trace_id` and `run`."""

    trace_id: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] | None = Field(
        None, coerce_numbers_to_str=True, description="As it was sent, or will be."
    )
    run: Annotated[str, StringConstraints(pattern=f"^{UID_PATTERN}$")] | None = Field(None, description="The hub's id.")

    @model_validator(mode="after")
    def _names_one(self) -> Self:
        if (self.trace_id is None) == (self.run is None):
            raise ValueError("must name the run by either trace_id or run")
        return self


class Word(BaseModel):
    """Feedback on its way to a run. It waits sealed in this form, so a later release must still read it."""

    source: Source
    outcome: Outcome | None  # None leaves the source's word as it is
    reason: Reason | None = None
    expected: Any = None


def require_bounds(at_least: float | None, at_most: float | None) -> None:
    if at_least is None and at_most is None:
        raise ValueError("must have at_least or at_most")
    if at_least is not None and at_most is not None and at_least > at_most:
        raise ValueError("must not have at_least above at_most")


class ScoreRule(Strict):
    """How to read one of the scores that runs come with. A run passes if its value is within the bounds."""

    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    at_least: float | None = Field(None, allow_inf_nan=False)
    at_most: float | None = Field(None, allow_inf_nan=False)

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        require_bounds(self.at_least, self.at_most)
        return self
