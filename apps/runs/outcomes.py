"""What came of a run, when several have a word on it."""

from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum

from pydantic import BaseModel

from apps.core.types import JsonObject


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    UNKNOWN = "unknown"


class Source(StrEnum):
    """Each overrules those after it."""

    PERSON = "person"
    EVALUATOR = "evaluator"
    FILE = "file"  # or whoever uploaded it
    CHECK = "check"
    ERRORS = "errors"  # the hub's reading of them
    DETECTOR = "detector"  # only where the project has set a threshold


# Their word comes apart from the run.
GIVEN = (Source.PERSON, Source.EVALUATOR)

# The rest are the hub's own opinions, and it would learn nothing from them.
TEACHERS = (Source.PERSON, Source.EVALUATOR, Source.FILE)


class Reason(BaseModel):
    position: int | None = None  # of a step, unless it is about the whole run
    text: str


class Mark(BaseModel):
    """One source's latest word on a run. Its reason is text, so that is kept with the run's other text."""

    outcome: Outcome
    by: str
    at: datetime


def decide(marks: Mapping[str, JsonObject]) -> tuple[Outcome, Source | None]:
    return next(((Outcome(marks[s]["outcome"]), s) for s in Source if s in marks), (Outcome.UNKNOWN, None))
