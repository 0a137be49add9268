"""What a fix's experiments show, taken in the order in which they were recorded and withdrawn.

Every rule here is one of two kinds. It divides a single stake among several bets, or it pays less than the bet on all
recorded experiments would. Neither can raise the chance of a false `verified` above that of one bet.
"""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from apps.fixes import statistics
from apps.fixes.drafts import ExperimentDraft, Trial
from apps.fixes.models import Verdict
from apps.fixes.statistics import Count, Floats, Table

# A claim that is false reaches this at most once in twenty fixes, however often they are tried.
CONVINCING = 20

# A failure that comes back in half of its reruns misses this many in a row 3% of the time.
NOT_REPRODUCED_AFTER = 5

# What is bet on: that the fix makes the failure rarer, or commoner, or fails the task, or crashes.
HELPS, WORSENS, FAILS_TASK, CRASHES = range(4)


def share(number: int) -> float:
    """A half, a sixth, a twelfth and so on. However many there are, they add up to less than one."""
    return 1 / (number * (number + 1))


@dataclass(frozen=True)
class Result:
    """One experiment. Each table has the control arm first."""

    recurred: Table
    task_failed: Table
    crashed: Table
    step_only: bool = False
    attempt_number: int | None = None

    @classmethod
    def from_draft(cls, draft: ExperimentDraft, attempt_number: int | None = None) -> Self:
        outcomes = (recurred, task_failed, lambda trial: trial.failure_recurred is None)
        first, second, third = (Table(count(draft.control, o), count(draft.treatment, o)) for o in outcomes)
        return cls(first, second, third, draft.step_only, attempt_number)

    @classmethod
    def from_counts(cls, table: Table, step_only: bool = False, attempt_number: int | None = None) -> Self:
        """Of trials that neither crashed nor had their task graded."""
        sound = Table(*(Count(0, arm.trials) for arm in table))
        return cls(table, Table(Count(0, 0), Count(0, 0)), sound, step_only, attempt_number)

    @property
    def tries_the_fix(self) -> bool:
        return self.crashed.second.trials > 0

    @cached_property
    def gains(self) -> Floats:
        """A row for each claim."""
        against = (self.recurred, self.task_failed, self.crashed)
        return statistics.gains([self.recurred, *(table.swapped() for table in against)])

    @cached_property
    def gains_against(self) -> Floats:
        """If it is set aside: it adds nothing to the fix's credit, and makes up for no harm.

        Its crashes with the fix count as failures. As crashes, no number of sound trials could outweigh them.
        """
        crashes = self.crashed.second
        at_worst = Table(self.recurred.first, Count(self.recurred.second.hits + crashes.hits, crashes.trials))
        gains = np.maximum(self.gains, 0)
        gains[HELPS] = np.minimum(self.gains[HELPS], statistics.gains([at_worst])[0]).clip(max=0)
        gains[CRASHES] = 0
        return gains


class Evidence:
    """Experiments are known by their place in `results`."""

    def __init__(self) -> None:
        self.results: list[Result] = []
        self.withdrawn: set[int] = set()
        self.attempt_number = 0
        self.is_verified = False
        self.first = 0  # the experiments before it are of a fix that has changed since
        self.lost_at: int | None = None
        self._stakes = {0: 1.0}  # on bets, by the experiment at which each begins
        self._restarts = 0
        self._has_changed = False
        self._verified_by: list[int] = []  # when it last was

    def add(self, result: Result) -> None:
        place, was_verified, terms = len(self.results), self.is_verified, (self.e_needed, self.is_of_one_step)
        self.results.append(result)
        self.attempt_number = max(self.attempt_number, result.attempt_number or 0)
        is_restart = self._has_changed and not was_verified
        if is_restart and place in self.counted and all(arm.trials for arm in result.recurred):
            # A new bet at each experiment, or a month without the fix would take a month with it to outweigh.
            self._restarts += 1
            self._stakes[place] = share(self._restarts)
        self.is_verified = self._holds()
        if (self.is_verified or self._verified_by) and (change := self._change()) is not None:
            if self._verified_by and self.lost_at is None:
                self.lost_at = change
            # What showed the change must not also count for the fix, so the next bet begins after it.
            self.first, self._stakes, self._has_changed, self.is_verified = change, {}, True, False
        elif self.is_verified:
            if is_restart:
                bets = self._bets()
                self.first = max(self.first, max(bets, key=bets.__getitem__))
            self.lost_at, self._verified_by = None, self.counted
        elif was_verified and terms == (self.e_needed, self.is_of_one_step):
            self.lost_at = place

    def withdraw(self, place: int) -> None:
        self.withdrawn.add(place)
        self.is_verified = self.is_verified and self._holds()
        if self.withdrawn.issuperset(self._verified_by):  # it never had a verdict to lose
            self.lost_at, self._verified_by = None, []

    def after(self, result: Result) -> Self:
        """What it would be with one more experiment."""
        other = copy.copy(self)
        other.results, other._stakes = [*self.results], {**self._stakes}
        other.add(result)
        return other

    @property
    def is_of_one_step(self) -> bool:
        """Tests of one step are cheap, and would drown out whole runs. So they count only until there are any."""
        kinds = {result.step_only for result in self.results if result.tries_the_fix}
        return kinds == {True} if kinds else all(result.step_only for result in self.results)

    @property
    def counted(self) -> list[int]:
        """The experiments that the verdict rests on. The others since `first` count only against `verified`."""
        kind = self.is_of_one_step
        return [n for n in self._current if n not in self.withdrawn and self.results[n].step_only == kind]

    @property
    def e_value(self) -> float:
        return sum(self._bets().values())

    @property
    def e_needed(self) -> float:
        return round(CONVINCING / share(self.attempt_number)) if self.attempt_number else CONVINCING

    @property
    def fix_crashes(self) -> bool:
        """Otherwise a fix could look good by crashing in just the runs that would have failed."""
        return bool(self._e_values(self._current)[CRASHES] >= CONVINCING)

    @property
    def may_harm(self) -> bool:
        """By what is set aside too."""
        return _harms(self._e_values(self._current))

    @property
    def is_recovering(self) -> bool:
        """The latest experiment is convincing by itself, and only more evidence is wanting."""
        latest = [self.results[n].recurred for n in self.counted[-1:]]
        return self.e_value < self.e_needed and statistics.e_more_often(latest) >= CONVINCING

    @property
    def verdict(self) -> Verdict:
        counted = self.counted
        tables = [self.results[n].recurred for n in counted]
        control = statistics.total([table.first for table in tables])
        if self.is_verified:
            return Verdict.VERIFIED
        if _harms(self._e_values(counted)):
            return Verdict.HARMFUL
        if control.trials >= NOT_REPRODUCED_AFTER and not control.hits:
            return Verdict.NOT_REPRODUCED
        if self.lost_at is None and not any(self.results[n].tries_the_fix for n in counted):
            return Verdict.UNTESTED
        if statistics.e_more_often(tables) < CONVINCING <= statistics.e_not_halved(tables):
            return Verdict.INEFFECTIVE
        return Verdict.INCONCLUSIVE

    def is_verified_by(self, places: Sequence[int]) -> bool:
        """By these experiments alone."""
        e_values = self._e_values([n for n in places if n >= self.first])
        return bool(e_values[HELPS] >= self.e_needed) and _is_safe(e_values)

    @property
    def _current(self) -> range:
        return range(self.first, len(self.results))

    def _holds(self) -> bool:
        return self.e_value >= self.e_needed and _is_safe(self._e_values(self._current))

    def _bets(self) -> dict[int, float]:
        start = min(self._stakes, default=0)
        payouts = statistics.payouts_from_each(self._gains(range(start, len(self.results)))[:, HELPS])
        return {n: stake * float(payouts[n - start]) for n, stake in self._stakes.items() if n < len(self.results)}

    def _e_values(self, places: Sequence[int]) -> Floats:
        return statistics.payout(self._gains(places).sum(axis=0))

    def _gains(self, places: Sequence[int]) -> Floats:
        kind, rows = self.is_of_one_step, []
        for n in places:
            result = self.results[n]
            rows.append(result.gains_against if n in self.withdrawn or result.step_only != kind else result.gains)
        return np.array(rows).reshape(len(rows), CRASHES + 1, len(statistics.ODDS_RATIOS))

    def _change(self) -> int | None:
        """The experiment from which the fix has stopped working, if it has.

        It looks with and without those that are withdrawn, so that withdrawing each bad night cannot hide a change.
        """
        latest = self.results[-1]
        alike = [n for n in self._current if self.results[n].step_only == latest.step_only]
        tried = [n for n in alike if self.results[n].recurred.second.trials]
        kept = [n for n in tried if n not in self.withdrawn]
        for places in [kept, tried] if kept != tried else [kept]:
            if (row := _change_in([self.results[n] for n in places])) is not None:
                return places[row]
        return None


def _harms(e_values: Floats) -> bool:
    """The mean of two e-values is one too."""
    return bool((e_values[WORSENS] + e_values[FAILS_TASK]) / 2 >= CONVINCING)


def _is_safe(e_values: Floats) -> bool:
    return not _harms(e_values) and bool(e_values[CRASHES] < CONVINCING)


def _change_in(results: Sequence[Result]) -> int | None:
    """From some experiment on, the failure is more frequent with the fix than it was, or the fix breaks the task.

    The evidence is averaged over every place where that could have begun, which pays for looking at them all.
    """
    if len(results) < 2:
        return None
    rise = statistics.odds_of_rise([result.recurred.second for result in results])
    later = statistics.payouts_from_each(np.array([result.gains for result in results[1:]]))
    # If the later experiments verify it by themselves, the task has grown harder and the fix still helps.
    evidence = np.maximum(np.where(later[:, HELPS] >= CONVINCING, 0, rise), later[:, FAILS_TASK] / 2)
    return int(evidence.argmax()) + 1 if evidence.mean() >= CONVINCING else None


def e_worse(tables: Sequence[Table]) -> float:
    return statistics.e_more_often([table.swapped() for table in tables])


def count(trials: Sequence[Trial], outcome: Callable[[Trial], bool | None]) -> Count:
    known = [hit for trial in trials if (hit := outcome(trial)) is not None]
    return Count(sum(known), len(known))


def recurred(trial: Trial) -> bool | None:
    return trial.failure_recurred


def task_failed(trial: Trial) -> bool | None:
    return None if trial.failure_recurred is None or trial.task_passed is None else not trial.task_passed
