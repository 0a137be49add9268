"""A recording. Its file is a bundle that `ehub push` takes, with what a replay needs under the key `tape`."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from errorhub_client.errors import HubError
from errorhub_client.shapes import Json, JsonObject
from errorhub_client.transport import plain

FORMAT = 1


class ReplayError(HubError):
    """The tape cannot be replayed as asked."""


@dataclass
class Call:
    kind: str  # model or tool
    name: str
    agent: str
    request: JsonObject
    position: int  # of its first step in the trajectory
    # Calls that overlapped in time share a group. They may start in any order, and a replay cannot stop among them.
    group: int
    result: Json = None
    raised: JsonObject | None = None
    needs_decoding: bool = False  # JSON does not give the result back as it was
    # These two are of the moment when its group ended, and are on the call that ended last.
    streams: dict[str, str] | None = None  # a digest of each random stream's position
    changed: JsonObject = field(default_factory=dict)  # the snapshots that differ from the ones before

    @property
    def last_position(self) -> int:
        return self.position + (self.kind == "tool")


@dataclass
class Tape:
    trajectory: JsonObject
    configuration: JsonObject = field(default_factory=dict)
    initial: JsonObject = field(default_factory=dict)  # each snapshot, as it was when it was registered
    calls: list[Call] = field(default_factory=list)
    certificate: JsonObject | None = None  # these two are the outcome of a certifying replay
    divergence: str | None = None
    fault: str | None = None  # why a replay could not go on, which makes it no trial
    is_http: bool = False  # the proxy recorded it, and the proxy replays it
    format: int = FORMAT

    @classmethod
    def load(cls, path: str | Path) -> "Tape":
        try:
            document = json.loads(Path(path).read_bytes())
            if document["tape"]["format"] > FORMAT:
                raise ReplayError(f"{path} was recorded by a newer client.")
            calls = [Call(**call) for call in document["tape"]["calls"]]
            return cls(document["trajectory"], **document["tape"] | {"calls": calls})
        except (ValueError, KeyError, TypeError):
            raise ReplayError(f"{path} is not a tape that a Session recorded.") from None

    def save(self, path: str | Path) -> None:
        """It is not redacted, so only its owner may read it."""
        tape = asdict(self)
        Path(path).touch(0o600)
        Path(path).write_text(json.dumps({"trajectory": tape.pop("trajectory"), "tape": tape}))

    def call_at(self, anchor: int) -> Call:
        """The call that this step is a part of, or the next one."""
        call = next((call for call in self.calls if call.last_position >= anchor), None)
        if call is None:
            raise ReplayError(f"The tape has no model or tool call at step {anchor} or after it.")
        first = next(other for other in self.calls if other.group == call.group)
        if first is not call:
            raise ReplayError(f"Step {anchor} ran alongside other calls; anchor at the first, step {first.position}.")
        return call


def as_json(value: object) -> Json:
    """A copy, so that what the agent does to a value later does not change the tape."""
    try:
        return json.loads(json.dumps(value, default=plain))
    except (TypeError, ValueError):  # it has keys that JSON lacks, or holds itself
        return repr(value)


def same(one: Json, other: Json) -> bool:
    """Unlike ==, this tells 1 from true, and takes NaN for itself."""
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)
