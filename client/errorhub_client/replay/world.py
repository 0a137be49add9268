"""What a run depends on besides its calls: the state that tools change, and random streams."""

import hashlib
import json
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from errorhub_client.replay.tape import as_json, same
from errorhub_client.shapes import Json, JsonObject


@dataclass
class Part:
    save: Callable[[], Json]
    restore: Callable[[Json], object]


class Stream:
    """A `random.Random`, the module `random` or a NumPy `Generator`, or a function that returns the current one."""

    def __init__(self, source: Any) -> None:
        self._get = source if callable(source) else lambda: source

    def save(self) -> Json:
        rng = self._get()
        return rng.bit_generator.state if hasattr(rng, "bit_generator") else rng.getstate()

    def restore(self, state: Json) -> None:
        rng = self._get()
        if hasattr(rng, "bit_generator"):
            rng.bit_generator.state = state
        else:
            version, internal, gauss = state
            rng.setstate((version, tuple(internal), gauss))

    def reseed(self, seed: str) -> None:
        rng, number = self._get(), random.Random(seed).getrandbits(128)
        if hasattr(rng, "bit_generator"):
            rng.bit_generator.state = type(rng.bit_generator)(number).state
        else:
            rng.seed(number)

    def position(self) -> str:
        return hashlib.sha256(json.dumps(as_json(self.save())).encode()).hexdigest()[:16]


class World:
    def __init__(self) -> None:
        self.parts: dict[str, Part | Stream] = {}
        self.streams: dict[str, Stream] = {}
        self._latest: JsonObject = {}

    def changes(self) -> JsonObject:
        """The snapshots that differ from the last ones taken."""
        now = {name: as_json(part.save()) for name, part in self.parts.items()}
        changed = {
            name: state
            for name, state in now.items()
            if name not in self._latest or not same(state, self._latest[name])
        }
        self._latest = now
        return changed

    def differing(self, snapshots: JsonObject) -> JsonObject:
        """A call may have undone what the agent did before it, so what the tape calls unchanged is compared too."""
        saved = {name: as_json(self.parts[name].save()) for name in snapshots.keys() & self.parts.keys()}
        stale = {name for name, state in saved.items() if not same(state, snapshots[name])}
        return {name: snapshots[name] for name in saved if name in stale or name in self.streams}

    def restore(self, snapshots: JsonObject) -> None:
        """Streams go last, because restoring other state may reseed them."""
        for name in sorted(snapshots.keys() & self.parts.keys(), key=lambda name: (name in self.streams, name)):
            self.parts[name].restore(as_json(snapshots[name]))

    def positions(self) -> dict[str, str]:
        return {name: stream.position() for name, stream in self.streams.items()}

    def reseed(self, seed: int) -> None:
        for name, stream in self.streams.items():
            stream.reseed(f"{seed} {name}")
