"""What is read from a trial's trace besides its outcome, and which traces are worth keeping."""

import itertools
import json
from dataclasses import dataclass, field
from pathlib import Path

from errorhub_client.proxy.transcript import failure
from errorhub_client.replay.apis import APIS
from errorhub_client.replay.apis.api import INSTRUCTORS
from errorhub_client.replay.differences import ALWAYS_VOLATILE
from errorhub_client.replay.plan import Arm, Plan
from errorhub_client.replay.tape import Tape
from errorhub_client.shapes import Json, JsonObject, Trial

# What a usage adds up from, each by its names. Anthropic counts the cache apart.
PARTS = (
    ("input_tokens", "prompt_tokens"),
    ("output_tokens", "completion_tokens"),
    ("cache_read_input_tokens",),
    ("cache_creation_input_tokens",),
)


@dataclass
class Sample:
    """Up to `size` traces of each arm, as varied in their outcomes as the arm is."""

    size: int = 0
    _held: dict[tuple[Arm, int], list[tuple[int, bytes]]] = field(default_factory=dict)

    def offer(self, arm: Arm, index: int, trial: Trial, trace: bytes) -> None:
        if trace and len(alike := self._held.setdefault((arm, badness(trial)), [])) < self.size:
            alike.append((index, _without_calls(trace)))

    def of(self, arm: Arm) -> list[tuple[int, bytes]]:
        """Each with its place in the arm, the worst first."""
        kinds = [held for (own, _), held in sorted(self._held.items(), reverse=True) if own == arm]
        return [kept for row in itertools.zip_longest(*kinds) for kept in row if kept][: self.size]


def badness(trial: Trial) -> int:
    """0 if nothing went wrong. The higher, the more its trace says about the failure."""
    if trial["failure_recurred"] is None:
        return 1
    return 3 if trial["failure_recurred"] else 2 if trial.get("task_passed") is False else 0


def written(plan: Plan) -> bytes:
    path = Path(plan.trace or "")
    return path.read_bytes() if path.is_file() else b""


def is_replayed(step: JsonObject) -> bool:
    return bool(_at(step, "metadata", "replayed"))


def tokens(trace: bytes) -> int | None:
    """That its live calls read and wrote, or None if it does not say."""
    document = _parsed(trace)
    run = _at(document, "trajectory") or document
    steps = _at(run, "events")
    live = [step for step in steps if not is_replayed(step)] if isinstance(steps, list) else []
    stated = [_total(_at(step, "metadata", "usage") or _at(step, "output", "usage")) for step in live]
    if counts := [count for count in stated if count is not None]:
        return sum(counts)
    return _total(_at(run, "metadata", "usage") or _at(run, "usage"))


def last_failure(tape: Tape) -> str | None:
    """Why an HTTP tape's last model call got no reply."""
    asked = [call for call in tape.calls if call.kind == "model"]
    return failure(asked[-1]) if asked else None


def setups(tape: Tape) -> set[str]:
    """Each system prompt that an HTTP tape's model was sent, with the tools and the settings."""
    found = set()
    for call in tape.calls:
        if call.kind == "model":
            api = APIS[call.name]
            prompts = [act.content for act in api.asked(call.request) if act.role in INSTRUCTORS]
            rest = {key: value for key, value in call.request.items() if key not in {api.history, *ALWAYS_VOLATILE}}
            found.add(json.dumps([prompts, rest], sort_keys=True))
    return found


def _total(usage: Json) -> int | None:
    counts = [next((n for name in names if type(n := _at(usage, name)) is int and n >= 0), None) for names in PARTS]
    return sum(filter(None, counts)) if any(count is not None for count in counts) else None


def _without_calls(trace: bytes) -> bytes:
    """A tape repeats the whole history in each call, and the hub would drop that."""
    document = _parsed(trace)
    return json.dumps({"trajectory": _at(document, "trajectory")}).encode() if _at(document, "tape") else trace


def _parsed(trace: bytes) -> Json:
    try:
        return json.loads(trace)
    except (ValueError, RecursionError):
        return None


def _at(value: Json, *keys: str) -> Json:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
