"""Runs the trials of many cases at once, and counts each case's in the order in which they were started.

In the order in which they end, quick failures would come first and raise false alarms, and quick passes would hide a
failure that takes long, such as a loop.
"""

import contextlib
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait

from errorhub_client.cases import CaseStatus
from errorhub_client.regression.results import Result, Trial
from errorhub_client.regression.sequential import SequentialTest
from errorhub_client.trials.parallel import pool


class Series:
    """The trials of one case. `run` makes one, on any thread."""

    def __init__(self, result: Result, test: SequentialTest, run: Callable[[], Trial], allow_crashes: bool) -> None:
        self.result, self.test, self.allow_crashes, self._run = result, test, allow_crashes, run
        self.started, self.is_decided = 0, False
        self._early: dict[int, Trial] = {}  # they ended before one that was started earlier
        self._began, self._needed = 0.0, test.soonest_end(0, 0)

    @property
    def uncounted(self) -> int:
        return self.started - len(self.result.trials)

    @property
    def wants_more(self) -> bool:
        """Only for trials that a pass would need, so a case never passes with a trial left unread."""
        return not self.is_decided and self.started < self._needed

    def start(self) -> Callable[[], tuple[int, Trial]]:
        index, self.started, self._began = self.started, self.started + 1, self._began or time.monotonic()
        return lambda: (index, self._run())

    def add(self, index: int, trial: Trial) -> None:
        self._early[index] = trial
        while not self.is_decided and len(self.result.trials) in self._early:
            self.result.trials.append(self._early.pop(len(self.result.trials)))
            self.result.seconds = time.monotonic() - self._began
            if status := self._status():
                self.result.status, self.is_decided = status, True
            else:
                self._needed = self.test.soonest_end(len(self.result.trials), self._failures)

    @property
    def _failures(self) -> int:
        """A crash may have been the failure, so it counts as one."""
        return len(self.result.trials) - self.result.count("clean")

    def _status(self) -> CaseStatus | None:
        crashed = self.result.count("crashed")
        if crashed and not self.allow_crashes:
            return "crashed"
        decision = self.test.decide(len(self.result.trials), self._failures)
        return "crashed" if decision and decision != "passed" and crashed > self.result.count("recurred") else decision


class _AllDecided(Exception):
    """Leaving the pool with an exception ends the trials that are no longer needed."""


def in_parallel(series: Sequence[Series], jobs: int, on_trial: Callable[[Series], None]) -> None:
    """`on_trial` is called on this thread, for the last time when the series is decided."""
    running: dict[Future[tuple[int, Trial]], Series] = {}
    with contextlib.suppress(_AllDecided), pool(jobs) as threads:
        while going := [one for one in series if not one.is_decided]:
            # A trial is wasted only if an earlier one of its case ends that case, so the jobs are spread over cases.
            while len(running) < jobs and (wanting := [one for one in going if one.wants_more]):
                chosen = min(wanting, key=lambda one: one.uncounted)
                running[threads.submit(chosen.start())] = chosen
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                if not (one := running.pop(future)).is_decided:
                    one.add(*future.result())
                    on_trial(one)
        raise _AllDecided


def in_turn(series: Sequence[Series], on_trial: Callable[[Series], None]) -> None:
    """On this thread, for an agent whose fixtures belong to it."""
    for one in series:
        while not one.is_decided:
            one.add(*one.start()())
            on_trial(one)
