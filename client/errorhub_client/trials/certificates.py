"""The distributional certificate: do restored runs go on as live ones do?

A new live run seldom passes through the state at the anchor, and the recorded one was chosen because it failed. So
fresh runs and replays of the incident would differ even if replay were perfect. Instead each live run is recorded, and
is restored from its own tape as many calls in as the anchor is. The two then share a state, and only replay parts them.
"""

import math
import platform
import statistics
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from errorhub_client.replay import Plan, ReplayError, Tape
from errorhub_client.replay.tape import Call, same
from errorhub_client.shapes import JsonObject
from errorhub_client.trials import equivalence, processes
from errorhub_client.trials.experiment import Experiment, in_a_folder, new_tape
from errorhub_client.trials.processes import Command, Crashed

# Live runs for one pair. One that ends before the anchor's depth has no state to restore.
MOST_TRIES = 3


@dataclass(frozen=True)
class Metric:
    name: str
    measure: Callable[[Plan, Path], float]
    is_rate: bool = False

    def fewest_pairs(self, margin: float) -> int:
        return equivalence.fewest_pairs_of_rates(margin) if self.is_rate else equivalence.FEWEST_PAIRS_OF_NUMBERS

    def advised_pairs(self, margin: float) -> int:
        """A rate varies most at one half, and nothing is known beforehand of how a number varies."""
        return equivalence.pairs_needed(0.5, margin) if self.is_rate else equivalence.FEWEST_PAIRS_OF_NUMBERS


def count_steps(plan: Plan, folder: Path) -> float:
    return len(new_tape(plan).trajectory["events"])


@dataclass(frozen=True)
class PrintedNumber:
    command: Command

    def __call__(self, plan: Plan, folder: Path) -> float:
        self.command.run(plan, folder, (0,))
        said = processes.last_line(folder)
        try:
            number = float(said)
        except ValueError:
            number = math.nan
        if not abs(number) < 1e100:  # its square must be finite too
            raise Crashed(f"The last line of the metric's command is {said!r}, which is no number that it can use.")
        return number


@dataclass
class Comparison:
    """Of `size` live runs with their restored twins, all without the fix."""

    experiment: Experiment
    metric: Metric
    margin: float
    size: int
    pairs: list[tuple[float, float]] = field(default_factory=list)  # live, restored
    lost: list[str] = field(default_factory=list)  # the cause, for each pair that has no outcome

    def __post_init__(self) -> None:
        self._source = Tape.load(self.experiment.treatment_plan.tape or "")
        anchor = self._source.call_at(self.experiment.treatment_plan.anchor or 0)
        self._depth = sum(call.group < anchor.group for call in _restorable(self._source))

    def run_pair(self) -> None:
        """Raises once too many are lost for any outcome of the rest to pass. Threads may run it at once."""
        try:
            self.pairs.append(self._pair())
        except (Crashed, ReplayError) as crash:
            self.lost.append(str(crash))
            if not self.metric.is_rate or len(self.lost) >= self.margin * self.size:
                raise ReplayError(f"{len(self.lost)} of the {self.size} pairs had no outcome. {crash}") from None

    def certificate(self) -> JsonObject:
        """Or raises with what was seen instead."""
        differences = [restored - live for live, restored in self.pairs]
        if self.metric.is_rate:
            up, down = differences.count(1), differences.count(-1)
            p_value = equivalence.p_of_rates(up, down, self.size, self.margin, len(self.lost))
        else:
            p_value = equivalence.p_of_means(differences, self.margin)
        difference = statistics.fmean(differences)
        if p_value > equivalence.ALPHA or abs(difference) >= self.margin:
            shown = f"That does not show a difference below {self.margin:g} (p = {p_value:.2g})."
            raise ReplayError(f"{self.summary()} {shown} {self._advice(differences)}")
        return {
            "kind": "distributional",
            "metric": self.metric.name,
            "margin": self.margin,
            "difference": difference,
            "configuration": {
                "python": platform.python_version(),
                **self._source.configuration,
                "pairs": self.size,
                "p_value": float(f"{p_value:.2g}"),
            },
        }

    def summary(self) -> str:
        live, restored = (statistics.fmean(side) for side in zip(*self.pairs, strict=True))
        means = f"{live:.3g} in {len(self.pairs)} live runs and {restored:.3g} when they were restored"
        lost = f" {len(self.lost)} more had no outcome, and count against it: {self.lost[0]}" if self.lost else ""
        return f"The mean of {self.metric.name} was {means}.{lost}"

    def _advice(self, differences: list[float]) -> str:
        if abs(statistics.fmean(differences)) >= self.margin:
            return "Replay may be leaving out some state that the agent depends on."
        needed = max(equivalence.pairs_needed(statistics.pvariance(differences), self.margin), 2 * self.size)
        if needed > equivalence.MOST_PAIRS:
            return "The runs vary too much for this margin."
        return f"If replay is faithful, --certify-trials {needed} should show it."

    def _pair(self) -> tuple[float, float]:
        agent = self.experiment.agent_of("control")
        for _ in range(MOST_TRIES):
            with in_a_folder(replace(self.experiment.plan("control"), tape=None, anchor=None)) as (plan, folder):
                agent.run(plan, folder)
                tape = new_tape(plan)
                if not tape.is_http and not same(tape.configuration, self._source.configuration):
                    raise ReplayError("The configuration differs from the one that the tape was recorded with.")
                if len(calls := _restorable(tape)) > self._depth:
                    anchor = calls[self._depth].position
                    tape.save(folder / "live.json")
                    return self._measure(plan, folder, anchor), self._restored(folder / "live.json", anchor)
        raise ReplayError(f"{MOST_TRIES} live runs in a row ended before they were as far in as the anchor.")

    def _restored(self, tape: Path, anchor: int) -> float:
        twin = replace(self.experiment.plan("control"), tape=str(tape), anchor=anchor, intervention="agent")
        with in_a_folder(twin) as (plan, folder):
            self.experiment.agent_of("control").run(plan, folder)
            if fault := new_tape(plan).fault:
                raise ReplayError(fault)
            return self._measure(plan, folder, anchor)

    def _measure(self, plan: Plan, folder: Path, anchor: int) -> float:
        """Checks skip replayed steps, so the same steps must have that mark on both sides."""
        tape = new_tape(plan)
        for position, step in enumerate(tape.trajectory["events"]):
            step["metadata"] = (step.get("metadata") or {}) | {"replayed": position < anchor}
        tape.save(plan.trace or "")
        return float(self.metric.measure(plan, folder))


def _restorable(tape: Tape) -> list[Call]:
    """The calls at which a replay can go live: of those that overlapped, the first."""
    firsts = {call.group: call for call in reversed(tape.calls) if call.kind != "http"}
    return [firsts[group] for group in sorted(firsts)]
