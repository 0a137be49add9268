"""A bound on the tokens that the hub's LLM and the agent spend together."""

import threading
from dataclasses import dataclass, field
from pathlib import Path

from errorhub_client.errors import HubError
from errorhub_client.replay.plan import Plan
from errorhub_client.shapes import Usage
from errorhub_client.trials import traces
from errorhub_client.trials.agents import Agent


class OutOfTokens(HubError):
    pass


@dataclass
class Budget:
    """Nothing starts once it is spent. What is under way then can exceed it."""

    limit: int
    hub: int = 0
    agent: int = 0
    uncounted_runs: int = 0  # whose traces state no tokens
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def require(self) -> None:
        if self.hub + self.agent >= self.limit:
            raise OutOfTokens(f"It reached the bound of {self.limit:,} tokens, which --max-tokens raises.")

    def add_usage(self, usage: Usage | None) -> None:
        self.hub += usage["prompt_tokens"] + usage["completion_tokens"] if usage else 0

    def add_run(self, trace: bytes) -> None:
        spent = traces.tokens(trace)
        with self._lock:
            self.agent += spent or 0
            self.uncounted_runs += spent is None


@dataclass(frozen=True)
class MeteredAgent:
    agent: Agent
    budget: Budget

    def run(self, plan: Plan, folder: Path) -> None:
        self.budget.require()
        try:
            self.agent.run(plan, folder)
        finally:
            self.budget.add_run(traces.written(plan))
