"""Two weeks of one shop's agent. Its second release takes cents for dollars now and then, and raises no error."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from apps.core.types import JsonObject
from errorhub.demo.scenarios import call, fail, say

Fault = Literal["cents", "outage", "expired key", "loop", "timeout"]

DAYS_A_RELEASE = 7
OLD, NEW = "1.4.0", "1.5.0"

# How many runs of each release have each fault. A timeout is tried again, so that run passes.
RELEASES: dict[str, dict[Fault | None, int]] = {
    OLD: {None: 87, "timeout": 4, "outage": 3, "expired key": 4, "loop": 2},
    NEW: {None: 64, "timeout": 3, "outage": 5, "loop": 4, "cents": 24},
}

# US dollars for a million tokens, read and written.
MODELS = {"demo-small": (0.3, 1.2), "demo-large": (3.0, 15.0)}

# Nobody has said what came of these.
EVERY_NTH_UNKNOWN = 8

CUSTOMERS = 80
ITEMS = ("kettle", "backpack", "rain jacket", "table lamp", "chess set", "yoga mat", "teapot", "wall clock")
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")


@dataclass(frozen=True)
class Conversation:
    request: str
    steps: list[JsonObject]
    expected: str


def bundles(release: str, now: datetime) -> Iterator[JsonObject]:
    """The same runs every time, oldest first."""
    age = len(RELEASES) - list(RELEASES).index(release)
    rng, order = random.Random(release), 206_000 - 1000 * age
    runs = [(fault, n % EVERY_NTH_UNKNOWN == 1) for fault, count in RELEASES[release].items() for n in range(count)]
    rng.shuffle(runs)
    for number, (fault, is_unknown) in enumerate(runs):
        order += rng.randint(1, 9)
        started = now - timedelta(DAYS_A_RELEASE * (age - number / len(runs)))
        bundle = _bundle(rng, order, fault, started, release)
        yield bundle | {"outcome": "unknown", "expected": None} if is_unknown else bundle


def _bundle(rng: random.Random, order: int, fault: Fault | None, started: datetime, release: str) -> JsonObject:
    passes = fault in (None, "timeout")
    is_refund = rng.random() < 0.5 if passes else fault in ("cents", "outage")
    talk = (_refund if is_refund else _delivery)(rng, order, fault)
    model = "demo-small" if fault == "loop" else rng.choice(list(MODELS))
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
    customer = f"customer-{rng.randrange(CUSTOMERS)}"
    return {
        "trajectory": trajectory,
        "outcome": "passed" if passes else "failed",
        "tags": {"release": release, "model": model, "environment": "production", "user": customer},
        "expected": talk.expected,
    }


def _look_up(order: int, found: JsonObject, fault: Fault | None) -> list[JsonObject]:
    timeout = call("clerk", "get_order", {"order": order}, error="TimeoutError: no answer within 5 seconds")
    return [*(timeout if fault == "timeout" else []), *call("clerk", "get_order", {"order": order}, found)]


def _refund(rng: random.Random, order: int, fault: Fault | None) -> Conversation:
    item, cents = rng.choice(ITEMS), rng.randrange(1299, 9999)
    right = f"{cents / 100:.2f}"
    amount = f"{cents}.00" if fault == "cents" else right
    policy = call("clerk", "read_policy", {"topic": "refunds"}, "Totals are in cents. Refunds are in dollars.")
    result, error = (None, "HTTP 503 Service Unavailable") if fault == "outage" else ("Refund sent.", None)
    steps = [
        *_look_up(order, {"item": item, "total": cents, "state": "delivered"}, fault),
        *([] if fault == "cents" else policy),
        *call("clerk", "issue_refund", {"order": order, "amount": amount}, result, error),
        *say("clerk", f"I have refunded ${amount} for the {item}."),
    ]
    expected = f"The customer gets back the ${right} that the {item} cost."
    return Conversation(f"The {item} in order {order} came broken. Please refund it.", steps, expected)


def _delivery(rng: random.Random, order: int, fault: Fault | None) -> Conversation:
    item, due = rng.choice(ITEMS), rng.choice(WEEKDAYS)

    def tracking(result: object = None, error: str | None = None) -> list[JsonObject]:
        return call("clerk", "get_tracking", {"order": order}, result, error)

    if fault == "expired key":
        ending = tracking(error="HTTP 401 Unauthorized: the carrier's key has expired")
    elif fault == "loop":
        ending = [*tracking("No scan yet.") * 4, *fail("runner", "Max turns (5) exceeded")]
    else:
        ending = [*tracking({"state": "in transit", "arrives": due}), *say("clerk", f"Your {item} arrives on {due}.")]
    steps = [*_look_up(order, {"item": item, "state": "shipped"}, fault), *ending]
    expected = f"The customer learns when the {item} arrives, or that nobody knows yet."
    return Conversation(f"When does the {item} in order {order} arrive?", steps, expected)
