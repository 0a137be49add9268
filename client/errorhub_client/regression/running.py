"""From a case to its result. `ehub test` and the pytest plugin both come through here."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from errorhub_client.cases import Case
from errorhub_client.errors import HubError
from errorhub_client.regression import files, scheduling, suite, trials
from errorhub_client.regression.results import Result, Trial
from errorhub_client.regression.scheduling import Series
from errorhub_client.regression.sequential import Design, SequentialTest
from errorhub_client.regression.suite import Task
from errorhub_client.shapes import Json


@dataclass(frozen=True)
class Runner:
    design: Design
    suite_size: int
    tapes: Mapping[str, Path] = field(default_factory=dict)
    stand_ins: Mapping[str, str] = field(default_factory=dict)
    allow_crashes: bool = False
    keep: Path | None = None  # the folder for failing trials

    def run(
        self,
        results: Sequence[Result],
        trial: Callable[[Task], Trial],
        jobs: int | None,
        on_trial: Callable[[], None] = lambda: None,
        on_end: Callable[[Result], None] = lambda _: None,
    ) -> None:
        """Fills the results in, so that they survive an interruption. Without `jobs` it stays on this thread."""

        def counted(series: Series) -> None:
            on_trial()
            if series.is_decided:
                self._conclude(series)
                on_end(series.result)

        ready = []
        for result in results:
            try:
                task = suite.prepare(result.case, self.stand_ins, self.tapes.get(result.case["id"]))
            except (HubError, OSError) as error:
                result.status, result.reason = "crashed", str(error)
                on_end(result)
                continue
            test = self.design.test(result.case["tolerated_rate"], self.suite_size)
            result.notes, result.reason = _notes(test, self.design), "The run ended before this case was decided."
            ready.append(Series(result, test, functools.partial(trial, task), self.allow_crashes))
        if jobs:
            scheduling.in_parallel(ready, jobs, counted)
        else:
            scheduling.in_turn(ready, counted)

    def _conclude(self, series: Series) -> None:
        result = series.result
        rates = _percent(series.test.tolerated_rate), _percent(series.test.regressed_rate)
        if result.status == "undecided":
            result.reason = "The most trials allowed did not tell the tolerated {} from {}.".format(*rates)
        elif result.status == "regressed":
            result.reason = f"The case tolerates a rate of {rates[0]}."
        else:
            result.reason = ""
        if self.keep:
            try:
                _keep(result, self.keep)
            except OSError as error:
                result.notes.append(f"Its failing trial could not be kept in {self.keep}: {error.strerror}.")


def on_runs(case: Case, runs: Mapping[Path, Json]) -> Result:
    """No statistics: these runs happened, and each either has the failure or not."""
    try:
        rule = suite.rule_of(case)
    except HubError as error:
        return Result(case, "crashed", reason=str(error))
    result = Result(case, trials=[trials.judged(rule, run).of(str(path)) for path, run in runs.items()])
    result.status = "regressed" if result.count("recurred") else "crashed" if result.count("crashed") else "passed"
    return result


def _notes(test: SequentialTest, design: Design) -> list[str]:
    notes = []
    if test.regressed_rate != design.regressed_rate:
        tolerated, caught = _percent(test.tolerated_rate), _percent(test.regressed_rate)
        notes.append(f"It tolerates a rate of {tolerated}, so its miss rate holds only for a rate of {caught}.")
    if not test.last_trial:
        alarms = _percent(1 - test.chances(test.tolerated_rate).passed)
        notes.append(
            f"With at most {test.max_trials} trials, a healthy agent may fail it in {alarms} of runs, where its share "
            f"of the false alarms is {_percent(test.false_alarm_rate)}. Allow more trials, or tolerate less."
        )
    return notes


def _percent(rate: float) -> str:
    return f"{rate * 100:.3g}%"


def _keep(result: Result, folder: Path) -> None:
    """The first recurrence and the first crash. They are not redacted, so only their owner may read them."""
    for outcome in ("recurred", "crashed"):
        first = next((trial for trial in result.trials if trial.outcome == outcome), None)
        for suffix, content in first.files.items() if first else ():
            folder.mkdir(parents=True, exist_ok=True)
            path = folder / f"{outcome}-{files.stem(result.case['id'])}.{suffix}"
            with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(content)
            result.kept.append(path)
