"""The user's questions about a new run: did the failure recur, and did the task pass?"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from errorhub_client.client import Client
from errorhub_client.errors import HubError
from errorhub_client.replay.plan import Plan
from errorhub_client.shapes import Json, JsonObject
from errorhub_client.trials import traces
from errorhub_client.trials.processes import Command, Crashed

FIELDS = {"agent": "agent_name", "type": "event_type", "input": "input", "output": "output", "error": "error"}


class Check(Protocol):
    def holds(self, plan: Plan, folder: Path) -> bool: ...


@dataclass(frozen=True)
class CommandCheck:
    """As with grep, 0 is yes, 1 is no, and anything else is a fault of the check."""

    command: Command

    def holds(self, plan: Plan, folder: Path) -> bool:
        return self.command.run(plan, folder, (0, 1)) == 0


class StepCheck:
    """Holds when one new step meets every condition. Each is FIELD~REGEX."""

    def __init__(self, hub: Client, conditions: Sequence[str]) -> None:
        self.hub, self.patterns = hub, [_parsed(condition) for condition in conditions]

    def holds(self, plan: Plan, folder: Path) -> bool:
        return any(
            all(step.get(key) is not None and pattern.search(_text(step[key])) for key, pattern in self.patterns)
            for step in _steps(self.hub, plan)
            if not traces.is_replayed(step)  # the tape's steps are the same in every trial
        )


def trace_of(plan: Plan) -> bytes:
    if not (trace := traces.written(plan)):
        raise Crashed("It wrote no trace to $ERRORHUB_TRACE. With --proxy, its model calls are the trace.")
    return trace


def _steps(hub: Client, plan: Plan) -> list[JsonObject]:
    trace = trace_of(plan)
    try:
        document = json.loads(trace)
        if steps := [dict(step) for step in document.get("trajectory", document)["events"]]:
            return steps
    except (ValueError, KeyError, TypeError, AttributeError):
        pass  # the hub reads the other formats
    try:
        bundles = hub.convert(trace, keep_passed=True)["bundles"]
    except HubError as error:
        raise Crashed(f"Its trace cannot be read. {error}") from None
    return [step for bundle in bundles for step in bundle["trajectory"]["events"]]


def _parsed(condition: str) -> tuple[str, re.Pattern[str]]:
    field, tilde, pattern = condition.partition("~")
    if not tilde or field.strip() not in FIELDS:
        raise HubError(f"{condition!r} must look like FIELD~REGEX, where FIELD is one of {', '.join(FIELDS)}.")
    try:
        return FIELDS[field.strip()], re.compile(pattern)
    except re.error as error:
        raise HubError(f"{pattern!r} is not a regular expression: {error}.") from None


def _text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
