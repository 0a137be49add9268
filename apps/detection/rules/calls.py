"""Rules about which calls a run makes, how many, and in what order."""

import json
from collections import Counter
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from apps.core.json_text import embedded
from apps.core.text import counted
from apps.detection.checked_run import CheckedRun, values_in
from apps.detection.rules.base import BaseRule, Name, Path, Pattern, Verdicts, fitting, may_match

Limit = Annotated[int, Field(ge=0, le=10**12)]
Times = Annotated[int, Field(ge=1, le=10**12)]


class OrderRule(BaseRule):
    tool: Name
    other: Name

    @model_validator(mode="after")
    def _names_two(self) -> Self:
        if self.tool.casefold() == self.other.casefold():
            raise ValueError("must name two different tools")
        return self


class Before(OrderRule):
    """A run that calls `other` must have called `tool` earlier."""

    kind: Literal["before"]
    label = "A tool must come before another"

    @property
    def sentence(self) -> str:
        return f"{self.tool} must come before {self.other}."

    def verdicts(self, run: CheckedRun) -> Verdicts:
        first = run.calls_of(self.tool)
        how = f"{self.tool} {'came only later' if first else 'was never called'}."
        for call in run.calls_of(self.other):
            yield call.position, None if first and first[0].position < call.position else how


class NotBefore(OrderRule):
    """A run that has called `tool` must not go on to call `other`."""

    kind: Literal["not_before"]
    label = "A tool must not come before another"

    @property
    def sentence(self) -> str:
        return f"{self.tool} must not come before {self.other}."

    def verdicts(self, run: CheckedRun) -> Verdicts:
        early = iter(run.calls_of(self.tool))
        call = next(early, None)
        for later in run.calls_of(self.other):
            while call and call.position < later.position:
                yield call.position, f"{self.other} followed at step {later.position}."
                call = next(early, None)
            yield later.position, None


class MinCalls(BaseRule):
    """With `field` or `pattern`, only the calls whose arguments have that field and match that pattern count."""

    kind: Literal["min_calls"]
    label = "A tool must be called"
    tool: Name
    limit: Times = 1
    field: Path | None = None
    pattern: Pattern | None = None

    @property
    def sentence(self) -> str:
        times = f" at least {self.limit:,} times" if self.limit > 1 else ""
        matching = f" matching “{self.pattern}”" if self.pattern else ""
        having = f" with {self.field or 'arguments'}{matching}" if self.field or self.pattern else ""
        return f"A run must call {self.tool}{times}{having}."

    def verdicts(self, run: CheckedRun) -> Verdicts:
        calls = run.calls_of(self.tool)
        count = len(calls)
        if self.field or self.pattern:
            texts = fitting(value for call in calls for value in values_in(call.arguments, self.field))
            count = len({position for position, text in texts if not self.pattern or may_match(self.pattern, text)})
        if count >= self.limit:
            yield run.last_position, None
        elif not run.met_outage(but_for=self.tool):
            yield run.last_position, f"It made {counted(count, 'such call') if count else 'no such call'}."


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

    def verdicts(self, run: CheckedRun) -> Verdicts:
        calls = run.calls_of(self.tool)
        for number, call in enumerate(calls):
            yield call.position, f"It made {counted(len(calls), 'call')}." if number >= self.limit else None


class MaxRepeats(BaseRule):
    """Of one call, with the same arguments and the same result or error."""

    kind: Literal["max_repeats"]
    label = "A call must not repeat with no progress"
    tool: Name | None = Field(None, description="Null is any tool.")
    limit: Times

    @property
    def sentence(self) -> str:
        times = "once" if self.limit == 1 else f"{self.limit:,} times"
        return f"A run must not call {self.tool or 'a tool'} more than {times} with the same arguments and result."

    def verdicts(self, run: CheckedRun) -> Verdicts:
        counts = Counter[str]()
        for call in run.calls_of(self.tool):
            parts = [part and embedded(part.value) for part in (call.arguments, call.result, call.error)]
            counts[key := json.dumps([call.tool.casefold(), *parts], sort_keys=True)] += 1
            how = f"It had made the same call of {call.tool} {counted(counts[key] - 1, 'time')} before."
            yield call.position, how if counts[key] > self.limit else None


class MaxTokens(BaseRule):
    """Those read and those written, together."""

    kind: Literal["max_tokens"]
    label = "At most so many tokens"
    if_it_never_applies = "No run states its tokens."
    limit: Limit

    @property
    def sentence(self) -> str:
        return f"A run must use at most {counted(self.limit, 'token')}."

    def verdicts(self, run: CheckedRun) -> Verdicts:
        if run.tokens is not None:
            yield run.last_position, f"By its end it had used {run.tokens:,}." if run.tokens > self.limit else None
