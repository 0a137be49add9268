"""What pages and the API accept about cases and test runs."""

from collections import Counter
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from apps.core import limits
from apps.core.types import Json, JsonObject
from apps.core.validation import not_empty
from apps.detection.rules import Rule
from apps.incidents.drafts import Position, Strict
from apps.redaction.placeholders import PLACEHOLDER
from apps.regression.models import CaseStatus
from apps.regression.turns import tidy
from apps.runs.tags import VALUE_LENGTH

# A sequential test needs ever more trials as the tolerated rate nears that of a regression, which is a half.
DEFAULT_TOLERANCE, MAX_TOLERANCE = 0.05, 0.25
TITLE_LENGTH, STAND_IN_LENGTH, MAX_LATER_TURNS = 200, 200, 200


def _one_line(value: Json) -> Json:
    return " ".join(value.split()) if isinstance(value, str) else value


def _placeholder(name: str) -> str:
    if not PLACEHOLDER.fullmatch(name):
        raise ValueError("must be a placeholder, such as <EMAIL_3fa2c1>")
    return name


Turn = Annotated[str, AfterValidator(tidy), AfterValidator(not_empty)]
Title = Annotated[
    str, StringConstraints(max_length=TITLE_LENGTH), BeforeValidator(_one_line), AfterValidator(not_empty)
]
StandIn = Annotated[str, StringConstraints(max_length=STAND_IN_LENGTH), BeforeValidator(_one_line)]
Version = Annotated[str, StringConstraints(max_length=VALUE_LENGTH), BeforeValidator(_one_line)]
Count = Annotated[int, Field(ge=0, le=10**6)]


class CaseFields(Strict):
    title: Title | None = None
    input: Turn | None = Field(None, description="The request that the agent gets. It is redacted before it is stored.")
    later_turns: list[Turn] | None = Field(
        None, max_length=MAX_LATER_TURNS, description="What the user goes on to say, for an agent that converses."
    )
    anchor: Position | None = Field(None, description="The step at which a replay goes live. Null is none.")
    rule: Rule | None = Field(None, description="A run that breaks it has had the failure again.")
    stand_ins: dict[Annotated[str, AfterValidator(_placeholder)], StandIn | None] = Field(
        {}, description="By placeholder. Null takes one away, and those left out stay. Real values are refused."
    )
    tolerated_rate: float | None = Field(
        None, ge=0, le=MAX_TOLERANCE, description="How often the failure may recur in a healthy agent."
    )
    on: bool | None = None
    force: bool = Field(False, description="Save a check that does not fire on the case's own incident.")


class NewCase(CaseFields):
    """What is left out comes from the incident."""

    incident: str | None = None
    problem: str | None = Field(None, description="In place of an incident. A typical one is chosen.")
    another: bool = Field(False, description="Make it though the incident or problem has a case already.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.incident is None) == (self.problem is None):
            raise ValueError("must name either an incident or a problem")
        return self


class CaseChange(CaseFields):
    """What is left out stays as it is."""

    was: JsonObject = Field(
        {}, description="Fields as you last read them. If one that you change differs now, the reply is 409."
    )


class PostedResult(Strict):
    case: Annotated[str, StringConstraints(min_length=1, max_length=200)]
    status: CaseStatus
    trials: Count = Field(description="All that ran, the crashed ones among them.")
    recurred: Count = 0
    crashed: Count = 0

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        if self.recurred + self.crashed > self.trials:
            raise ValueError("has more trials that recurred or crashed than trials")
        if self.status == CaseStatus.PASSED and self.recurred + self.crashed == self.trials:
            raise ValueError("cannot have passed, since no trial ended without the failure")
        if self.status == CaseStatus.REGRESSED and not self.recurred:
            raise ValueError("cannot have regressed, since the failure recurred in no trial")
        return self


class TestRunDraft(Strict):
    release: Version | None = None
    commit: Version | None = None
    results: list[PostedResult] = Field(min_length=1, max_length=2 * limits.MAX_CASES)

    @model_validator(mode="after")
    def _names_each_case_once(self) -> Self:
        if Counter(result.case for result in self.results).most_common(1)[0][1] > 1:
            raise ValueError("has two results for one case")
        return self
