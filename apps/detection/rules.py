"""The rules that a check can hold. Each reads back as a sentence, and finds the step at which a run breaks it."""

import math
import re
from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal, NamedTuple, Self, get_args

from pydantic import AfterValidator, Field, StringConstraints, TypeAdapter, model_validator

from apps.core.text import as_text, counted, one_line
from apps.core.types import Json
from apps.detection import patterns
from apps.detection.checked_run import CheckedRun, Value, values_at
from apps.incidents.drafts import Strict
from apps.redaction.placeholders import PLACEHOLDER
from apps.redaction.spans import Entity
from apps.runs.shapes import require_bounds

# One check reads this much of a run's values with its pattern, so that the largest run cannot hold up a worker.
PATTERN_CHARACTERS = 500_000
QUOTED_LENGTH = 80

NAMES_A_PLACEHOLDER = re.compile(rf"<(?:{'|'.join(Entity)})_")
AMOUNT = re.compile(r"\s*[$€£¥]?\s*(-?\d{1,3}(?:,\d{3})+(?:\.\d+)?|-?\d*\.?\d+(?:[eE][-+]?\d+)?)\s*%?\s*")


def _valid_pattern(pattern: str) -> str:
    patterns.compiled(pattern)
    return pattern


def _valid_path(path: str) -> str:
    """JSONPath's spelling is taken too."""
    path = re.sub(r"\[(\d+)\]", r".\1", re.sub(r"^\$\.|\[\*?\]", "", path)).removeprefix(".")
    if "" in path.split("."):
        raise ValueError("must be names with dots between them, such as items.price")
    return path


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500)]
Bound = Annotated[float, Field(allow_inf_nan=False)]
Limit = Annotated[int, Field(ge=0, le=10**12)]


class Breach(NamedTuple):
    position: int
    how: str


class BaseRule(Strict):
    """It is stored in this form, so a later release must still read it."""

    label: ClassVar[str]
    if_it_never_applies: ClassVar[str] = "Is each name spelt as in the runs?"

    @property
    def sentence(self) -> str:
        raise NotImplementedError

    def applies_to(self, run: CheckedRun) -> bool:
        """Whether the run has what the rule is about."""
        return True

    def breach(self, run: CheckedRun) -> Breach | None:
        raise NotImplementedError

    @property
    def seeks_placeholders(self) -> bool:
        """Then only a redacted run can break it."""
        return False


class OrderRule(BaseRule):
    tool: Name
    other: Name

    @model_validator(mode="after")
    def _names_two(self) -> Self:
        if self.tool.casefold() == self.other.casefold():
            raise ValueError("must name two different tools")
        return self

    def applies_to(self, run: CheckedRun) -> bool:
        return bool(run.calls_of(self.other))


class Before(OrderRule):
    """A run that calls `other` must have called `tool` earlier."""

    kind: Literal["before"]
    label = "A tool must come before another"

    @property
    def sentence(self) -> str:
        return f"{self.tool} must come before {self.other}."

    def breach(self, run: CheckedRun) -> Breach | None:
        first, second = run.calls_of(self.tool), run.calls_of(self.other)
        if not second or (first and first[0].position < second[0].position):
            return None
        return Breach(second[0].position, f"{self.tool} {'came only later' if first else 'was never called'}.")


class NotBefore(OrderRule):
    """A run that has called `tool` must not go on to call `other`."""

    kind: Literal["not_before"]
    label = "A tool must not come before another"

    @property
    def sentence(self) -> str:
        return f"{self.tool} must not come before {self.other}."

    def breach(self, run: CheckedRun) -> Breach | None:
        first, second = run.calls_of(self.tool), run.calls_of(self.other)
        later = next((call for call in second if first and call.position > first[0].position), None)
        return Breach(first[0].position, f"{self.other} followed at step {later.position}.") if later else None


class FieldRule(BaseRule):
    tool: Name
    part: Literal["arguments", "result"] = "arguments"
    field: Annotated[Name, AfterValidator(_valid_path)] | None = Field(
        None, description="Such as `items.price`, where a list stands for each of its items. Null is the whole."
    )

    @property
    def subject(self) -> str:
        return f"In the {self.part} of {self.tool}, {self.field}" if self.field else f"The {self.part} of {self.tool}"

    def applies_to(self, run: CheckedRun) -> bool:
        return next(self.values(run), None) is not None

    def values(self, run: CheckedRun) -> Iterator[Value]:
        for call in run.calls_of(self.tool):
            if whole := call.arguments if self.part == "arguments" else call.result:
                found = values_at(whole.value, self.field.split(".")) if self.field else [whole.value]
                yield from (Value(whole.position, value) for value in found)


class PatternRule(FieldRule):
    pattern: Annotated[str, StringConstraints(min_length=1, max_length=500), AfterValidator(_valid_pattern)] = Field(
        description="In RE2's syntax. It may match any part of the value, unless it has ^ and $."
    )

    def texts(self, run: CheckedRun) -> Iterator[tuple[int, str]]:
        room = PATTERN_CHARACTERS
        for position, value in self.values(run):
            if len(text := as_text(value)) <= room:
                room -= len(text)
                yield position, text


class Matches(PatternRule):
    kind: Literal["matches"]
    label = "A field must match a pattern"

    @property
    def sentence(self) -> str:
        return f"{self.subject} must match “{self.pattern}”."

    def breach(self, run: CheckedRun) -> Breach | None:
        for position, text in self.texts(run):
            if not patterns.compiled(self.pattern).search(text) and not PLACEHOLDER.search(text):
                return Breach(position, f"It was {_quoted(text)}.")
        return None


class NotMatches(PatternRule):
    kind: Literal["not_matches"]
    label = "A field must not match a pattern"

    @property
    def sentence(self) -> str:
        return f"{self.subject} must not match “{self.pattern}”."

    @property
    def seeks_placeholders(self) -> bool:
        return bool(NAMES_A_PLACEHOLDER.search(self.pattern))

    def breach(self, run: CheckedRun) -> Breach | None:
        for position, text in self.texts(run):
            if patterns.compiled(self.pattern).search(text if self.seeks_placeholders else _masked(text)):
                return Breach(position, f"It was {_quoted(text)}.")
        return None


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
        stated = " and ".join(f"{name} {bound:,.15g}" for name, bound in bounds.items() if bound is not None)
        return f"{self.subject} must be {stated}."

    def breach(self, run: CheckedRun) -> Breach | None:
        least = -math.inf if self.at_least is None else self.at_least
        most = math.inf if self.at_most is None else self.at_most
        for position, value in self.values(run):
            if len(text := as_text(value)) <= QUOTED_LENGTH and (amount := AMOUNT.fullmatch(text)):
                if not least <= float(amount[1].replace(",", "")) <= most:
                    return Breach(position, f"It was {text.strip()}.")
            elif not PLACEHOLDER.search(text):
                return Breach(position, f"It was {_quoted(text)}, which is no number.")
        return None


class MaxCalls(BaseRule):
    kind: Literal["max_calls"]
    label = "At most so many calls"
    tool: Name | None = Field(None, description="Null counts the calls of every tool.")
    limit: Limit

    @property
    def sentence(self) -> str:
        if not self.limit:
            return f"A run must not call {self.tool or 'any tool'}."
        calls = f"{counted(self.limit, 'call')} of {self.tool}" if self.tool else counted(self.limit, "tool call")
        return f"A run must make at most {calls}."

    def applies_to(self, run: CheckedRun) -> bool:
        return bool(run.calls_of(self.tool))

    def breach(self, run: CheckedRun) -> Breach | None:
        if len(calls := run.calls_of(self.tool)) <= self.limit:
            return None
        return Breach(calls[self.limit].position, f"It made {counted(len(calls), 'call')}.")


class MaxTokens(BaseRule):
    """Those read and those written, together."""

    kind: Literal["max_tokens"]
    label = "At most so many tokens"
    if_it_never_applies = "No run states its tokens."
    limit: Limit

    @property
    def sentence(self) -> str:
        return f"A run must use at most {counted(self.limit, 'token')}."

    def applies_to(self, run: CheckedRun) -> bool:
        return run.tokens is not None

    def breach(self, run: CheckedRun) -> Breach | None:
        is_over = run.tokens is not None and run.tokens > self.limit
        return Breach(run.last_position, f"By its end it had used {run.tokens:,}.") if is_over else None


class AnswerRule(BaseRule):
    text: Words = Field(description="In any case and spacing.")

    @property
    def seeks_placeholders(self) -> bool:
        return bool(NAMES_A_PLACEHOLDER.search(self.text))

    def is_in(self, answer: Json) -> bool:
        said = as_text(answer)
        return _plain(self.text) in _plain(said if self.seeks_placeholders else _masked(said))


class AnswerHolds(AnswerRule):
    kind: Literal["answer_holds"]
    label = "The answer must hold some text"

    @property
    def sentence(self) -> str:
        return f"The answer must hold “{self.text}”."

    def breach(self, run: CheckedRun) -> Breach | None:
        if run.answer is None:
            return Breach(run.last_position, "The run has no answer.")
        position, said = run.answer
        return None if self.is_in(said) else Breach(position, f"It was {_quoted(as_text(said))}.")


class AnswerLacks(AnswerRule):
    kind: Literal["answer_lacks"]
    label = "The answer must not hold some text"
    if_it_never_applies = "No run has an answer."

    @property
    def sentence(self) -> str:
        return f"The answer must not hold “{self.text}”."

    def applies_to(self, run: CheckedRun) -> bool:
        return run.answer is not None

    def breach(self, run: CheckedRun) -> Breach | None:
        if run.answer is None or not self.is_in(run.answer.value):
            return None
        return Breach(run.answer.position, f"It was {_quoted(as_text(run.answer.value))}.")


AnyRule = Before | NotBefore | Matches | NotMatches | InRange | MaxCalls | MaxTokens | AnswerHolds | AnswerLacks
Rule = Annotated[AnyRule, Field(discriminator="kind")]
RULE: TypeAdapter[AnyRule] = TypeAdapter(Rule)
KINDS: dict[str, type[AnyRule]] = {
    get_args(rule.model_fields["kind"].annotation)[0]: rule for rule in get_args(AnyRule)
}


def _masked(text: str) -> str:
    """The letters and digits of a placeholder are not the agent's."""
    return PLACEHOLDER.sub("\ufffd", text)


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("’", "'").split())


def _quoted(text: str) -> str:
    return f"“{one_line(text, QUOTED_LENGTH)}”"
