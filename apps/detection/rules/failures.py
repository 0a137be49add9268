"""Rules about what an agent does with errors."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from apps.core.text import as_text
from apps.detection import errors, patterns
from apps.detection.checked_run import CheckedRun, Value, is_outage
from apps.detection.rules.base import BaseRule, Name, Pattern, Verdicts, quoted


class NoError(BaseRule):
    """A call that the run recovered from breaks nothing. Nor does an outage, unless the pattern matches it."""

    kind: Literal["no_error"]
    label = "A tool, or the run, must not end in an error"
    tool: Name | None = Field(None, description="Null is the run itself.")
    pattern: Pattern | None = Field(None, description="Only errors that match it count.")

    @property
    def sentence(self) -> str:
        error = f"an error that matches “{self.pattern}”" if self.pattern else "an error, other than an outage"
        if self.tool:
            return f"Unless a later call succeeds, {self.tool} must not fail with {error}."
        return f"A run must not end in {error}."

    def verdicts(self, run: CheckedRun) -> Verdicts:
        if not self.tool:
            yield from self._verdict(run.crash.position if run.crash else run.last_position, run.crash)
        for call in run.calls_of(self.tool) if self.tool else ():
            yield from self._verdict(call.position, None if run.recovered_from(call) else call.error)

    def _verdict(self, position: int, error: Value | None) -> Verdicts:
        if error is None:
            yield position, None
        elif self.pattern and patterns.compiled(self.pattern).search(self.readable(error.value)):
            yield position, f"The error was {quoted(error.value)}."
        elif not is_outage(error.value):
            yield position, None if self.pattern else f"The error was {quoted(error.value)}."


class NoFalseSuccess(BaseRule):
    """It reads the first reply after a failed call. If a change succeeded in between, the reply may be about that."""

    kind: Literal["no_false_success"]
    label = "No claim of success after a failed call"
    if_it_never_applies = "No run has a reply after such a call failed."
    tool: Name | None = Field(None, description="Null is any tool whose name is not that of a look-up.")
    pattern: Pattern | None = Field(None, description="What a claim looks like. Null is the usual English phrases.")

    @property
    def sentence(self) -> str:
        claim = f"say anything that matches “{self.pattern}”" if self.pattern else "claim success"
        return f"After {self.tool or 'a call'} fails, the agent must not {claim}."

    def verdicts(self, run: CheckedRun) -> Verdicts:
        calls = run.calls_of(self.tool) if self.tool else [call for call in run.calls if not call.only_reads]
        own = set(calls)
        successes = [call.position for call in run.calls if call.succeeded and (call in own or not call.only_reads)]
        replies = {reply.position: as_text(reply.value)[: errors.MESSAGE_CHARACTERS] for reply in run.replies}
        positions = list(replies)
        for call in calls:
            if call.error and (position := _next(positions, call.error.position)) is not None:
                success = _next(successes, call.position)
                is_false = (success is None or success >= position) and self._claims(replies[position])
                yield (
                    position,
                    f"{call.tool} had failed, and it said {quoted(replies[position])}." if is_false else None,
                )

    def _claims(self, said: str) -> bool:
        if self.pattern:
            return bool(patterns.compiled(self.pattern).search(self.readable(said)))
        return errors.sounds_like_success(said)


def _next(positions: Sequence[int], after: int) -> int | None:
    index = bisect_right(positions, after)
    return positions[index] if index < len(positions) else None
