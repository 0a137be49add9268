"""Rules about the values in a call's arguments or result."""

import math
import re
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from apps.core.text import as_text
from apps.detection import patterns
from apps.detection.checked_run import CheckedRun, Value, values_in
from apps.detection.rules.base import QUOTED_LENGTH, BaseRule, Name, Path, Pattern, Verdicts, fitting, may_match, quoted
from apps.redaction.placeholders import PLACEHOLDER
from apps.runs.shapes import require_bounds

MAX_LOOK_UPS = 200  # each searches all that came before it
MAX_SOURCES = 2000  # with so many values to choose from, the rule does not apply
AMOUNT = re.compile(r"\s*[$€£¥]?\s*(-?\d{1,3}(?:,\d{3})+(?:\.\d+)?|-?\d*\.?\d+(?:[eE][-+]?\d+)?)\s*%?\s*")

Bound = Annotated[float, Field(allow_inf_nan=False)]


class FieldRule(BaseRule):
    tool: Name
    part: Literal["arguments", "result"] = "arguments"
    field: Path | None = Field(
        None, description="Such as `items.price`, where a list stands for each of its items. Null is the whole."
    )

    @property
    def subject(self) -> str:
        return f"In the {self.part} of {self.tool}, {self.field}" if self.field else f"The {self.part} of {self.tool}"

    def values(self, run: CheckedRun) -> Iterator[Value]:
        for call in run.calls_of(self.tool):
            yield from values_in(call.arguments if self.part == "arguments" else call.result, self.field)


class PatternRule(FieldRule):
    pattern: Pattern = Field(description="In RE2's syntax. It may match any part of the value, unless it has ^ and $.")


class Matches(PatternRule):
    kind: Literal["matches"]
    label = "A field must match a pattern"

    @property
    def sentence(self) -> str:
        return f"{self.subject} must match “{self.pattern}”."

    def verdicts(self, run: CheckedRun) -> Verdicts:
        for position, text in fitting(self.values(run)):
            yield position, None if may_match(self.pattern, text) else f"It was {quoted(text)}."


class NotMatches(PatternRule):
    kind: Literal["not_matches"]
    label = "A field must not match a pattern"

    @property
    def sentence(self) -> str:
        return f"{self.subject} must not match “{self.pattern}”."

    def verdicts(self, run: CheckedRun) -> Verdicts:
        for position, text in fitting(self.values(run)):
            is_found = patterns.compiled(self.pattern).search(self.readable(text))
            yield position, f"It was {quoted(text)}." if is_found else None


class InRange(FieldRule):
    """The bounds belong to the range."""

    kind: Literal["in_range"]
    label = "A field must be in a range"
    at_least: Bound | None = None
    at_most: Bound | None = None

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        require_bounds(self.at_least, self.at_most)
        return self

    @property
    def sentence(self) -> str:
        bounds = {"at least": self.at_least, "at most": self.at_most}
        if self.at_least == self.at_most:
            bounds = {"exactly": self.at_least}
        stated = " and ".join(f"{name} {bound:,.15g}" for name, bound in bounds.items() if bound is not None)
        return f"{self.subject} must be {stated}."

    def verdicts(self, run: CheckedRun) -> Verdicts:
        least = -math.inf if self.at_least is None else self.at_least
        most = math.inf if self.at_most is None else self.at_most
        for position, value in self.values(run):
            if (number := amount(text := as_text(value))) is not None:
                yield position, None if least <= number <= most else f"It was {text.strip()}."
            else:
                yield position, None if PLACEHOLDER.search(text) else f"It was {quoted(text)}, which is no number."


class FromResult(BaseRule):
    """An argument against a field of an earlier result. A failed call that the run recovered from is left out."""

    kind: Literal["from_result"]
    label = "An argument must come from an earlier result"
    tool: Name
    field: Path
    other: Name | None = Field(None, description="Null is anything that the agent was told.")
    other_field: Path | None = None
    relation: Literal["equal", "at_most"] = "equal"
    scale: Bound = Field(1, gt=0, description="The other field is divided by it: 100 if that is in cents.")

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if bool(self.other) != bool(self.other_field):
            raise ValueError("must name both the other tool and its field, or neither")
        if not self.other and (self.relation, self.scale) != ("equal", 1):
            raise ValueError("must name the other tool and its field, to have a relation or a scale")
        return self

    @property
    def sentence(self) -> str:
        subject = f"In the arguments of {self.tool}, {self.field}"
        if not self.other:
            return f"{subject} must come from the request or an earlier result."
        divided = f", divided by {self.scale:,.15g}" if self.scale != 1 else ""
        relation = "equal" if self.relation == "equal" else "be at most"
        return f"{subject} must {relation} the {self.other_field} from {self.other}{divided}."

    def verdicts(self, run: CheckedRun) -> Verdicts:
        calls = (call for call in run.calls_of(self.tool) if not run.recovered_from(call))
        sent = (value for call in calls for value in values_in(call.arguments, self.field))
        results = (call.result for call in run.calls_of(self.other)) if self.other else ()
        sources = (value for result in results for value in values_in(result, self.other_field))
        given = list(fitting(islice(sources, MAX_SOURCES)))
        for position, value in islice(sent, MAX_LOOK_UPS if len(given) < MAX_SOURCES else 0):
            text = as_text(value)
            if PLACEHOLDER.search(text):
                yield position, None
            elif not self.other:
                yield position, None if run.was_told(text, position) else f"No earlier step gave {quoted(text)}."
            elif earlier := [source for at, source in given if at < position]:
                how = f"It was {quoted(text)}, and {self.other} gave {quoted(', '.join(dict.fromkeys(earlier)))}."
                yield position, None if any(self._fits(text, source) for source in earlier) else how

    def _fits(self, text: str, source: str) -> bool:
        number, limit = amount(text), amount(source)
        if number is None or limit is None:
            return text.strip().casefold() == source.strip().casefold() or bool(PLACEHOLDER.search(source))
        return math.isclose(number * self.scale, limit, rel_tol=1e-15) or (
            self.relation == "at_most" and number * self.scale < limit
        )


def amount(text: str) -> float | None:
    found = AMOUNT.fullmatch(text) if len(text) <= QUOTED_LENGTH else None
    return float(found[1].replace(",", "")) if found else None
