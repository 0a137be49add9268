"""When a case has had enough trials: Wald's sequential probability ratio test, truncated.

The likelihood ratio compares a regressed agent with one that fails at the tolerated rate. By Ville's inequality, a
healthy agent ever takes it up to 1/a with a probability of at most a, and a regressed one ever takes it down to b with
a probability of at most b.
"""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, TypeAlias

from errorhub_client.errors import HubError

Decision: TypeAlias = Literal["passed", "regressed", "undecided"]

MOST_TRIALS = 1000
ROUNDING = 1e-9  # a ratio that is exactly on a bound has reached it


@dataclass(frozen=True)
class Chances:
    """How a test ends for an agent with some rate of failure."""

    passed: float
    regressed: float
    undecided: float
    mean_trials: float


@dataclass(frozen=True)
class SequentialTest:
    tolerated_rate: float
    regressed_rate: float
    false_alarm_rate: float  # of this one case
    miss_rate: float
    max_trials: int

    def decide(self, trials: int, failures: int) -> Decision | None:
        """None asks for another trial. Ask after each one, in the order in which they were started."""
        if decision := self._crossed(trials, failures):
            return decision
        if trials >= self.max_trials or trials == self.last_trial:
            return "regressed" if trials == self.last_trial else "undecided"
        return None

    def soonest_end(self, trials: int, failures: int) -> int:
        """The trial at which the test ends if no more fail. It cannot pass sooner."""
        return next(end for end in itertools.count(trials) if self.decide(end, failures))

    @functools.cached_property
    def last_trial(self) -> int | None:
        """The first trial by which a healthy agent has passed, but for the false alarms that are allowed.

        Not to have passed by then is itself the evidence of a regression. None if that is past `max_trials`.
        """
        walk = itertools.islice(self._walk(self.tolerated_rate), self.max_trials)
        allowed = self.false_alarm_rate * (1 + ROUNDING)
        return next(
            (trial for trial, (_, regressed, going) in enumerate(walk, 1) if regressed + going <= allowed), None
        )

    def chances(self, rate: float) -> Chances:
        """Exact, for independent trials."""
        states = list(itertools.islice(self._walk(rate), self.last_trial or self.max_trials))
        passed, regressed, going = states[-1]
        mean_trials = 1 + sum(going for _, _, going in states[:-1])
        if self.last_trial:
            return Chances(passed, regressed + going, 0, mean_trials)
        return Chances(passed, regressed, going, mean_trials)

    def _walk(self, rate: float) -> Iterator[tuple[float, float, float]]:
        """After each trial, the probabilities of having passed, of having regressed, and of going on."""
        going = {0: 1.0}  # by the number of failures
        ended: dict[Decision, float] = {"passed": 0, "regressed": 0}
        for trials in itertools.count(1):
            before, going = going, defaultdict(float)
            for earlier, chance in before.items():
                for failures, share in ((earlier, 1 - rate), (earlier + 1, rate)):
                    if decision := self._crossed(trials, failures):
                        ended[decision] += chance * share
                    else:
                        going[failures] += chance * share
            yield ended["passed"], ended["regressed"], sum(going.values())

    def _crossed(self, trials: int, failures: int) -> Decision | None:
        if failures and not self.tolerated_rate:
            return "regressed"
        log_ratio = (trials - failures) * math.log((1 - self.regressed_rate) / (1 - self.tolerated_rate))
        if failures:
            log_ratio += failures * math.log(self.regressed_rate / self.tolerated_rate)
        if log_ratio >= -math.log(self.false_alarm_rate) - ROUNDING:
            return "regressed"
        return "passed" if log_ratio <= math.log(self.miss_rate) + ROUNDING else None


@dataclass(frozen=True)
class Design:
    """What the user asks of a whole suite."""

    regressed_rate: float = 0.5
    miss_rate: float = 0.05  # of a case that fails at `regressed_rate`
    false_alarm_rate: float = 0.05  # of the suite, however many cases it has
    max_trials: int = 500  # enough for the highest rate that a hub lets a case tolerate

    def __post_init__(self) -> None:
        rates = {"regressed": self.regressed_rate, "miss": self.miss_rate, "false alarm": self.false_alarm_rate}
        for name, rate in rates.items():
            if not 0 < rate < 1:
                raise HubError(f"The {name} rate must be above 0 and below 1, such as 0.05 for 5%, and not {rate:g}.")
        if not 1 <= self.max_trials <= MOST_TRIALS:
            raise HubError(f"The most trials of a case must be 1 to {MOST_TRIALS}, and not {self.max_trials}.")

    def test(self, tolerated_rate: float, suite_size: int) -> SequentialTest:
        """The cases share the false alarms equally (Bonferroni), which holds even if they fail together."""
        regressed = self.regressed_rate if tolerated_rate < self.regressed_rate else (1 + tolerated_rate) / 2
        false_alarms = self.false_alarm_rate / suite_size
        return SequentialTest(tolerated_rate, regressed, false_alarms, self.miss_rate, self.max_trials)
