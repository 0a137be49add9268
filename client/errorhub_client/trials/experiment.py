"""Both arms of an experiment, interleaved so that a drifting model or a slow afternoon hits them alike."""

import contextlib
import random
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from errorhub_client.replay import Plan, ReplayError, Tape
from errorhub_client.replay.plan import Arm
from errorhub_client.shapes import JsonObject, Trial
from errorhub_client.trials.agents import Agent
from errorhub_client.trials.checks import Check
from errorhub_client.trials.processes import Crashed


@dataclass
class Experiment:
    agent: Agent
    treatment_plan: Plan
    recurred: Check
    passed: Check | None = None
    trials: dict[Arm, list[Trial]] = field(default_factory=lambda: {"control": [], "treatment": []})
    crashes: Counter[tuple[Arm, str]] = field(default_factory=Counter)
    rng: random.Random = field(default_factory=random.Random)

    def certify(self) -> JsonObject:
        """Replays with nothing changed. Returns the certificate, or raises with the first call that diverged."""
        with self._trial("certify") as (plan, folder):
            try:
                self.agent.run(plan, folder)
            except Crashed as crash:
                divergence = Path(plan.trace or "").exists() and _new_tape(plan).divergence
                raise ReplayError(divergence or f"The agent crashed. {crash}") from None
            tape = _new_tape(plan)
        if tape.certificate is None:
            raise ReplayError(tape.divergence)
        return tape.certificate

    def run_pair(self, control_only: bool = False) -> None:
        """One trial of each arm, in random order. An interrupted pair adds neither."""
        arms: list[Arm] = ["control"] if control_only else ["control", "treatment"]
        self.rng.shuffle(arms)
        for arm, trial in [(arm, self._run(arm)) for arm in arms]:
            self.trials[arm].append(trial)

    def _run(self, arm: Arm) -> Trial:
        with self._trial(arm) as (plan, folder):
            try:
                self.agent.run(plan, folder)
                if plan.tape and (fault := _new_tape(plan).fault):
                    raise Crashed(fault)
                recurred = self.recurred.holds(plan, folder)
                return {
                    "failure_recurred": recurred,
                    "task_passed": self.passed.holds(plan, folder) if self.passed else None,
                }
            except (Crashed, ReplayError) as crash:
                self.crashes[arm, str(crash)] += 1
                return {"failure_recurred": None}

    @contextlib.contextmanager
    def _trial(self, arm: Arm) -> Iterator[tuple[Plan, Path]]:
        with tempfile.TemporaryDirectory(prefix="ehub-trial-") as folder:
            plan = replace(self.treatment_plan, arm=arm, seed=self.rng.getrandbits(31), trace=f"{folder}/trace.json")
            yield plan if arm == "treatment" else replace(plan, fix=None, edit=None), Path(folder)


def _new_tape(plan: Plan) -> Tape:
    if not Path(plan.trace or "").exists():
        raise ReplayError("The agent wrote no tape; to be replayed, it must run inside a Session.")
    return Tape.load(plan.trace or "")
