"""What failed and passed runs say of a rule that is to tell whether a failure recurred."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from apps.core.text import counted
from apps.detection.checked_run import CheckedRun
from apps.detection.rules import AnyRule, Breach
from apps.incidents import storage
from apps.runs.outcomes import Outcome

EXAMPLES_OF_A_SIDE = 4
ENOUGH_RUNS = 3


class Sample(NamedTuple):
    run: CheckedRun
    url: str = ""
    is_like: bool = False  # a passed run of a task like the case's


class Count(NamedTuple):
    runs: int
    applies_to: int
    fired: int

    @property
    def share(self) -> float:
        return self.fired / self.runs if self.runs else 0


@dataclass(frozen=True)
class Example:
    url: str
    title: str
    outcome: Outcome
    is_like: bool
    position: int
    reason: str


@dataclass(frozen=True)
class Evidence:
    rule: AnyRule
    own: Breach | None  # in the case's own run
    failed: Count
    passed: Count
    like: Count  # those of the passed runs that are of like tasks
    examples: list[Example]

    @property
    def scope(self) -> Literal["project", "task", "none"]:
        """A case reruns one input, so a rule need be true only of that task."""
        if not self.own or self.like.fired:
            return "none"
        return "project" if self.passed.runs and not self.passed.fired else "task"

    @property
    def is_sound(self) -> bool:
        return self.scope != "none"

    @property
    def is_tested(self) -> bool:
        """Whether any passed run speaks for it."""
        return self.scope == "project" or (self.is_sound and self.like.runs > 0)

    @property
    def summary(self) -> str:
        return f"{self._on_failed} {self._on_passed}"

    @property
    def _on_failed(self) -> str:
        others = Count(self.failed.runs - 1, 0, self.failed.fired - bool(self.own))
        if not self.own:
            rest = f" It fires on {_some(others, 'other failed run')}." if others.runs else ""
            return f"It does not fire on this failed run, so it would not notice the failure coming back.{rest}"
        rest = f", and on {_some(others, 'other failed run')}" if others.runs else ""
        return f"It fires on this failed run at step {self.own.position}{rest}."

    @property
    def _on_passed(self) -> str:
        if not self.passed.runs:
            return "The project has no passed runs with steps, so nothing shows that a good run keeps it."
        everywhere = _some(self.passed, "passed run")
        if not self.passed.fired:
            return f"It fires on {everywhere}, and applies to {self.passed.applies_to:,} of them."
        if not self.like.runs:
            return (
                f"It also fires on {everywhere}. No passed run is of a like task, so keep it only if you know that "
                "it is true of this one."
            )
        like = _some(self.like, "passed run", " of like tasks" if self.like.runs > 1 else " of a like task")
        if self.like.fired:
            return f"It fires on {like}, and on {everywhere} in all, so it may fail a good run."
        caution = " So few runs may do alike by chance, so read the rule." if self.like.runs < ENOUGH_RUNS else ""
        return f"It is true only of tasks like this one: it fires on {like}, but on {everywhere} in all.{caution}"


def weigh(rule: AnyRule, failed: Sequence[Sample], passed: Sequence[Sample]) -> Evidence:
    """The first failed run is the case's own."""
    on_failed, on_passed = ([(sample, rule.breach(sample.run)) for sample in side] for side in (failed, passed))
    on_like = [pair for pair in on_passed if pair[0].is_like]
    like_first = sorted(on_passed, key=lambda pair: not pair[0].is_like)
    examples = [*_examples(on_failed, Outcome.FAILED), *_examples(like_first, Outcome.PASSED)]
    counts = (_count(rule, side) for side in (on_failed, on_passed, on_like))
    return Evidence(rule, on_failed[0][1], next(counts), next(counts), next(counts), examples)


def _count(rule: AnyRule, tried: list[tuple[Sample, Breach | None]]) -> Count:
    applies_to = sum(bool(breach) or rule.applies_to(sample.run) for sample, breach in tried)
    return Count(len(tried), applies_to, sum(bool(breach) for _, breach in tried))


def _examples(tried: list[tuple[Sample, Breach | None]], outcome: Outcome) -> list[Example]:
    fired = [(sample, breach) for sample, breach in tried if breach][:EXAMPLES_OF_A_SIDE]
    return [
        Example(sample.url, storage.title_of(sample.run.trajectory), outcome, sample.is_like, *breach)
        for sample, breach in fired
    ]


def _some(count: Count, noun: str, which: str = "") -> str:
    """Such as "none of 14 passed runs"."""
    if count.runs == 1 and count.fired:
        return f"the one {noun}{which}"
    return f"{count.fired or (0 if count.runs == 1 else 'none')} of {counted(count.runs, noun)}{which}"
