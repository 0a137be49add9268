"""What a run took: time, tokens and money."""

import functools
import importlib.metadata
import json
from typing import NamedTuple

from apps.core.types import Json
from apps.incidents.shapes import Trajectory

PRICES = "litellm/model_prices_and_context_window_backup.json"
MAX_AMOUNT = 1e12


class Usage(NamedTuple):
    duration_ms: float | None
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None


def of_run(trajectory: Trajectory, model: str | None) -> Usage:
    stated = trajectory.metadata.get("usage")
    read = _amount(stated, "input_tokens", "prompt_tokens")
    written = _amount(stated, "output_tokens", "completion_tokens")
    cost = _amount(stated, "cost")
    price = model and (_prices().get(model) or _prices().get(model.rpartition("/")[2].rpartition(":")[2]))
    if cost is None and price and (read or written):
        cost = (read or 0) * price[0] + (written or 0) * price[1]
    return Usage(_duration(trajectory), _whole(read), _whole(written), cost)


def _whole(amount: float | None) -> int | None:
    return None if amount is None else int(amount)


def _amount(stated: Json, *names: str) -> float | None:
    given: list[Json] = [stated.get(name) for name in names] if isinstance(stated, dict) else []
    return next((value for value in given if type(value) in (int, float) and 0 <= value < MAX_AMOUNT), None)


def _duration(trajectory: Trajectory) -> float | None:
    times = [time for time in (trajectory.started_at, trajectory.ended_at) if time]
    if len(times) < 2:
        times += [step.timestamp for step in trajectory.events if step.timestamp]
    return (max(times) - min(times)).total_seconds() * 1000 if len(times) > 1 else None


@functools.cache
def _prices() -> dict[str, tuple[float, float]]:
    """US dollars a token, read and written. It is litellm's own list; importing litellm would take seconds."""
    models = json.loads(importlib.metadata.distribution("litellm").locate_file(PRICES).read_text())
    return {
        name: (facts["input_cost_per_token"], facts["output_cost_per_token"])
        for name, facts in models.items()
        if facts.keys() >= {"input_cost_per_token", "output_cost_per_token"}
    }
