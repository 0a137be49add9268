"""The part of `Client` that has the hub write fixes, compares its strategies, and reads a project's manual."""

from typing import Literal, TypedDict, cast, get_args

from errorhub_client.connection import Connection, as_id, given
from errorhub_client.errors import HubError
from errorhub_client.shapes import Fix, Usage

Strategy = Literal["diagnosis", "reflexion", "critic", "automanual"]
STRATEGIES: tuple[Strategy, ...] = get_args(Strategy)


class Recovery(TypedDict):
    id: str
    status: Literal["ready", "failed"]
    error: str
    fix: Fix | None
    usage: Usage


class Pairing(TypedDict):
    better: int
    worse: int
    same: int
    p_value: float


class StrategyRow(TypedDict):
    strategy: Strategy | None
    fixes: int
    tested: int
    verified: int
    harmful: int
    verified_interval: list[float] | None
    control_rate: float | None
    treatment_rate: float | None
    against_diagnosis: Pairing | None
    tokens: int
    cost: float | None


class Rule(TypedDict):
    text: str
    problem: str | None
    fixes: list[str]
    incidents: list[str]


class Manual(TypedDict):
    project: str
    rules: list[Rule]
    markdown: str


class RecoveryRoutes(Connection):
    def recover(self, incident: str, strategy: Strategy = "diagnosis") -> Fix:
        """Has the hub's LLM write a directive for a rerun, and waits for it. It is the fix's `summary`."""
        made = self.recovery(incident, strategy)
        if made["status"] == "failed":
            raise HubError(made["error"])
        return cast(Fix, made["fix"])

    def recovery(self, incident: str, strategy: Strategy = "diagnosis", *, rerun: str | None = None) -> Recovery:
        """As `recover`, with its cost, even if it failed. `rerun` is a kept trial in which an earlier fix failed."""
        if rerun:
            self._follow(f"branches/{as_id(rerun)}", None)  # until it is redacted
        asked = self.request("POST", f"incidents/{as_id(incident)}/recoveries", given(strategy=strategy, rerun=rerun))
        return cast(Recovery, self._follow(f"recoveries/{asked['id']}", None))

    def strategies(self, *, project: str | None = None, incident: str | None = None) -> list[StrategyRow]:
        """How each strategy's fixes did in your team's experiments. By default, in the token's project."""
        found = self.request("GET", "strategies", project=project, incident=incident and as_id(incident))
        return cast(list[StrategyRow], found["results"])

    def manual(self, project: str | None = None) -> Manual:
        """The rules of a project's verified fixes."""
        return cast(Manual, self.request("GET", "manual", project=project))
