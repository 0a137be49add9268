"""Both arms of an experiment, interleaved so that a drifting model or a slow afternoon hits them alike."""

import contextlib
import random
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from errorhub_client.replay import Plan, ReplayError, Tape
from errorhub_client.replay.plan import Arm
from errorhub_client.shapes import JsonObject, Trial
from errorhub_client.trials import traces
from errorhub_client.trials.agents import Agent
from errorhub_client.trials.checks import Check
from errorhub_client.trials.processes import Crashed


@dataclass
class Ran:
    trial: Trial
    crash: str | None = None
    trace: bytes = b""
    setups: set[str] = field(default_factory=set)


@dataclass
class Experiment:
    agent: Agent
    treatment_plan: Plan
    recurred: Check
    passed: Check | None = None
    control_agent: Agent | None = None  # if the fix is in the code of `agent`
    trials: dict[Arm, list[Trial]] = field(default_factory=lambda: {"control": [], "treatment": []})
    crashes: Counter[tuple[Arm, str]] = field(default_factory=Counter)
    sample: traces.Sample = field(default_factory=traces.Sample)
    rng: random.Random = field(default_factory=random.Random)
    _setups: dict[Arm, set[str]] = field(default_factory=lambda: {"control": set(), "treatment": set()})
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def certify(self) -> JsonObject:
        """Replays with nothing changed. Returns the certificate, or raises with the first call that diverged."""
        with in_a_folder(self.plan("certify")) as (plan, folder):
            try:
                self.agent_of("certify").run(plan, folder)
            except Crashed as crash:
                divergence = Path(plan.trace or "").exists() and new_tape(plan).divergence
                raise ReplayError(divergence or f"The agent crashed. {crash}") from None
            tape = new_tape(plan)
        if tape.certificate is None:
            raise ReplayError(tape.divergence)
        return tape.certificate

    def run_pair(self, control_only: bool = False) -> None:
        """One trial of each arm, in random order. An interrupted pair adds neither. Threads may run it at once."""
        arms: list[Arm] = ["control"] if control_only else ["control", "treatment"]
        with self._lock:
            self.rng.shuffle(arms)
            plans = [self.plan(arm) for arm in arms]
        results = [self._run(plan) for plan in plans]
        with self._lock:
            for arm, ran in zip(arms, results, strict=True):
                self.sample.offer(arm, len(self.trials[arm]), ran.trial, ran.trace)
                self.trials[arm].append(ran.trial)
                self._setups[arm] |= ran.setups
                if ran.crash:
                    self.crashes[arm, ran.crash] += 1

    @property
    def arms_asked_alike(self) -> bool:
        """Whether the proxy saw two agents send their model the same system prompts, tools and settings."""
        return bool(self._setups["treatment"]) and self._setups["treatment"] <= self._setups["control"]

    def plan(self, arm: Arm) -> Plan:
        """With a new seed."""
        plan = replace(self.treatment_plan, arm=arm, seed=self.rng.getrandbits(31))
        return plan if arm == "treatment" else replace(plan, fix=None, edit=None, changed=False, directive=None)

    def agent_of(self, arm: Arm) -> Agent:
        return self.agent if arm == "treatment" else self.control_agent or self.agent

    def _run(self, planned: Plan) -> Ran:
        with in_a_folder(planned) as (plan, folder):
            try:
                self.agent_of(plan.arm).run(plan, folder)
                if plan.tape and (fault := new_tape(plan).fault):
                    raise Crashed(fault)
                recurred, seen = self.recurred.holds(plan, folder), _http_tape(plan)
                if not recurred and (cause := seen and traces.last_failure(seen)):
                    raise Crashed(cause)  # an agent may swallow that, and never get as far as the failure
                passed = self.passed.holds(plan, folder) if self.passed else None
                ran = Ran({"failure_recurred": recurred, "task_passed": passed})
                ran.setups = traces.setups(seen) if seen and self.control_agent else set()
            except (Crashed, ReplayError) as crash:
                ran = Ran({"failure_recurred": None}, str(crash))
            ran.trace = traces.written(plan)
        return ran


@contextlib.contextmanager
def in_a_folder(plan: Plan) -> Iterator[tuple[Plan, Path]]:
    with tempfile.TemporaryDirectory(prefix="ehub-trial-") as folder:
        yield replace(plan, trace=f"{folder}/trace.json"), Path(folder)


def _http_tape(plan: Plan) -> Tape | None:
    try:
        tape = new_tape(plan)
    except ReplayError:  # a trace need not be a tape
        return None
    return tape if tape.is_http else None


def new_tape(plan: Plan) -> Tape:
    if not Path(plan.trace or "").exists():
        raise ReplayError("The agent wrote no tape; to be replayed, it must run inside a Session.")
    return Tape.load(plan.trace or "")
