"""Two weeks of one shop's agent. Its second release takes cents for dollars now and then, and raises no error."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from apps.core.types import JsonObject
from errorhub.demo.scenarios import call, say

Fault = Literal["cents", "stale date", "timeout"]

DAYS_A_RELEASE = 7

# How many runs of each release have each fault. A timeout is tried again, so that run passes.
RELEASES: dict[str, dict[Fault | None, int]] = {
    "1.4.0": {None: 53, "timeout": 4, "stale date": 3},
    "1.5.0": {None: 39, "timeout": 3, "stale date": 2, "cents": 16},
}

# US dollars for a million tokens, read and written.
MODELS = {"demo-small": (0.3, 1.2), "demo-large": (3.0, 15.0)}

# Nobody has said what came of these.
EVERY_NTH_UNKNOWN = 5

ITEMS = ("kettle", "backpack", "rain jacket", "table lamp", "chess set", "yoga mat", "teapot", "wall clock")
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")


@dataclass(frozen=True)
class Conversation:
    request: str
    steps: list[JsonObject]
    expected: str


def bundles(now: datetime) -> Iterator[JsonObject]:
    """The same runs every time, oldest first."""
    rng, order = random.Random(0), 4100
    for age, (release, counts) in zip(range(len(RELEASES), 0, -1), RELEASES.items(), strict=True):
        runs = [(fault, n % EVERY_NTH_UNKNOWN == 1) for fault, count in counts.items() for n in range(count)]
        rng.shuffle(runs)
        for number, (fault, is_unknown) in enumerate(runs):
            order += rng.randint(1, 9)
            started = now - timedelta(DAYS_A_RELEASE * (age - number / len(runs)))
            bundle = _bundle(rng, order, fault, started, release)
            yield bundle | {"outcome": "unknown", "expected": None} if is_unknown else bundle


def _bundle(rng: random.Random, order: int, fault: Fault | None, started: datetime, release: str) -> JsonObject:
    is_refund = fault == "cents" or (fault != "stale date" and rng.random() < 0.5)
    talk = (_refund if is_refund else _delivery)(rng, order, fault)
    model = rng.choice(list(MODELS))
    read, written = (len(talk.steps) * rng.randint(low, 2 * low) for low in (200, 20))
    cost = (read * MODELS[model][0] + written * MODELS[model][1]) / 1e6
    trajectory = {
        "trace_id": f"synthetic-{order}",
        "goal": talk.request,
        "framework": "langgraph",
        "started_at": started.isoformat(),
        "ended_at": (started + timedelta(seconds=len(talk.steps) * rng.uniform(0.5, 1.5))).isoformat(),
        "metadata": {"synthetic": True, "usage": {"input_tokens": read, "output_tokens": written, "cost": cost}},
        "events": [*say("user", talk.request), *talk.steps],
    }
    return {
        "trajectory": trajectory,
        "outcome": "passed" if fault in (None, "timeout") else "failed",
        "tags": {"release": release, "model": model, "environment": "production"},
        "expected": talk.expected,
    }


def _look_up(order: int, found: JsonObject, fault: Fault | None) -> list[JsonObject]:
    timeout = call("clerk", "get_order", {"order": order}, error="TimeoutError: no answer within 5 seconds")
    return [*(timeout if fault == "timeout" else []), *call("clerk", "get_order", {"order": order}, found)]


def _refund(rng: random.Random, order: int, fault: Fault | None) -> Conversation:
    item, cents = rng.choice(ITEMS), rng.randrange(1299, 9999, 100)
    right = f"{cents / 100:.2f}"
    amount = f"{cents}.00" if fault == "cents" else right
    policy = call("clerk", "read_policy", {"topic": "refunds"}, "Totals are in cents. Refunds are in dollars.")
    steps = [
        *_look_up(order, {"item": item, "total": cents, "state": "delivered"}, fault),
        *([] if fault == "cents" else policy),
        *call("clerk", "issue_refund", {"order": order, "amount": amount}, "Refund sent."),
        *say("clerk", f"I have refunded ${amount} for the {item}."),
    ]
    return Conversation(f"The {item} in order {order} came broken. Please refund it.", steps, f"A refund of ${right}.")


def _delivery(rng: random.Random, order: int, fault: Fault | None) -> Conversation:
    item, (promised, due) = rng.choice(ITEMS), sorted(rng.sample(WEEKDAYS, 2), key=WEEKDAYS.index)
    tracking = call("clerk", "track_parcel", {"order": order}, {"state": "delayed", "arrives": due})
    steps = [
        *_look_up(order, {"item": item, "state": "shipped", "promised": promised}, fault),
        *([] if fault == "stale date" else tracking),
        *say("clerk", f"Your {item} arrives on {promised if fault == 'stale date' else due}."),
    ]
    return Conversation(f"When does the {item} in order {order} arrive?", steps, f"It arrives on {due}.")
