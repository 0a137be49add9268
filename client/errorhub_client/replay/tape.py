"""A recording. Its file is a bundle that `ehub push` takes, with what a replay needs under the key `tape`."""

import json
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeAlias

from errorhub_client.errors import HubError
from errorhub_client.replay.packing import Packer, Unpacker
from errorhub_client.shapes import Json, JsonObject
from errorhub_client.transport import plain

FORMAT = 2
CREDENTIAL = "[credential]"  # stands where one was left out

Dump: TypeAlias = Callable[[object], Json]


class ReplayError(HubError):
    """The tape cannot be replayed as asked."""


@dataclass
class Call:
    kind: str  # model or tool, or http for a request that holds no conversation
    name: str
    agent: str
    request: JsonObject
    position: int  # of its first step in the trajectory
    # Calls that overlapped in time share a group. They may start in any order, and a Session cannot stop among them.
    group: int
    result: Json = None  # of a stream, what it amounts to
    raised: JsonObject | None = None
    needs_decoding: bool = False  # JSON does not give the result back as it was
    # These two are of the moment when its group ended, and are on the call that ended last.
    streams: dict[str, str] | None = None  # a digest of each random stream's position
    changed: JsonObject = field(default_factory=dict)  # the snapshots that differ from the ones before
    started: float = 0  # in seconds since 1970
    ended: float = 0
    chunks: list[Json] | None = None  # of a streamed reply
    is_async: bool = False  # the stream that a Session recorded
    classes: list[str] = field(default_factory=list)  # of the result or of each chunk, if an SDK made it
    status: int | None = None  # these are the proxy's. None: no reply came.
    media_type: str | None = None
    cut_by: str | None = None  # the agent or the provider, if the reply did not arrive whole
    retries: int = 0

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
    volatile: list[str] = field(default_factory=list)  # what its maker named, which every replay ignores
    is_http: bool = False  # the proxy recorded it, and the proxy replays it
    # These two are of an HTTP tape. An origin is [a call's number, "request" or "result", the number of the act there].
    origins: list[list[Json]] = field(default_factory=list)  # one for each step that came from a call
    session: "Tape | None" = None  # what a Session in the agent recorded
    format: int = FORMAT

    @classmethod
    def load(cls, path: str | Path) -> "Tape":
        try:
            document = json.loads(Path(path).read_bytes())
            if document["tape"]["format"] > FORMAT:
                raise ReplayError(f"{path} was recorded by a newer client.")
            return cls._read(document["trajectory"], document["tape"])
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ReplayError(f"{path} is not a tape that `ehub record` or a Session recorded.") from None

    def save(self, path: str | Path) -> None:
        """It is not redacted, so only its owner may read it. An older tape stays until this one is whole."""
        text, path = json.dumps({"trajectory": self.trajectory, "tape": self._written()}), Path(path).resolve()
        if path.exists() and not path.is_file():  # such as /dev/null, which must not be replaced
            path.write_text(text)
            return
        descriptor, draft = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
        try:
            with os.fdopen(descriptor, "w") as file:
                file.write(text)
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)

    def call_at(self, anchor: int) -> Call:
        """The call that this step is a part of, or the next one. On an HTTP tape, every step has a model call."""
        if self.is_http:
            return self._model_call_at(anchor)
        call = next((call for call in self.calls if call.last_position >= anchor), None)
        if call is None:
            raise ReplayError(f"The tape has no model or tool call at step {anchor} or after it.")
        first = next(other for other in self.calls if other.group == call.group)
        if first is not call:
            raise ReplayError(f"Step {anchor} ran alongside other calls; anchor at the first, step {first.position}.")
        return call

    def _model_call_at(self, anchor: int) -> Call:
        """A tool's result belongs to the call that asked for it, and the run's ending to the last call."""
        steps = self.trajectory["events"]
        if not (self.origins and 0 <= anchor < len(steps)):
            raise ReplayError(f"The tape has no step {anchor}." if self.origins else "The tape has no model call.")
        if anchor >= len(self.origins):
            return [call for call in self.calls if call.kind == "model"][-1]
        asked = next(
            (n for n, step in enumerate(steps) if step["event_id"] == steps[anchor].get("parent_event_id")), anchor
        )
        number: int = self.origins[asked][0]
        return self.calls[number]

    @classmethod
    def _read(cls, trajectory: JsonObject, written: JsonObject) -> "Tape":
        unpack = Unpacker(written.pop("parts")).unpack if "parts" in written else dict
        calls = [Call(**call | {"request": unpack(call["request"])}) for call in written["calls"]]
        session = written.get("session") and cls._read({"events": []}, written["session"])
        return replace(cls(trajectory, **written), calls=calls, session=session)

    def _written(self) -> JsonObject:
        packer, own = Packer(), {name: value for name, value in vars(self).items() if name != "trajectory"}
        calls = [vars(call) | {"request": packer.pack(call.request)} for call in self.calls]
        return own | {"calls": calls, "parts": packer.parts, "session": self.session and self.session._written()}


def certificate(calls: int, random_streams: int, configuration: JsonObject, ignored: list[str]) -> JsonObject:
    holds_for = configuration | {"volatile_fields": ignored}
    return {"kind": "exact", "calls_matched": calls, "random_streams": random_streams, "configuration": holds_for}


def steps_only(data: bytes) -> bytes:
    """A tape's file without the recording, which the hub has no use for. Any other file stays as it is."""
    if b'"is_http"' not in data:  # a released tape goes as it did, so that a push knows that it has sent it
        return data
    try:
        document = json.loads(data)
        return json.dumps(document).encode() if "is_http" in document.pop("tape") else data
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return data


def as_json(value: object, dump: Dump = plain) -> Json:
    """A copy, so that what the agent does to a value later does not change the tape."""
    try:
        return json.loads(json.dumps(value, default=dump))
    except (TypeError, ValueError):  # it has keys that JSON lacks, or holds itself
        return repr(value)


def dump_for(kind: str, tape_format: int) -> Dump:
    """A model's reply is written as its API sent it: under the API's names, and with no field that it left out.

    A tool's result keeps its defaults, which may be made anew each time. The first format knew neither rule.
    """

    def dump(value: Any) -> Json:
        if tape_format > 1 and hasattr(value, "model_fields_set") and not isinstance(value, type):
            return value.model_dump(mode="json", exclude_unset=kind == "model", by_alias=True, warnings=False)
        return plain(value)

    return dump


def same(one: Json, other: Json) -> bool:
    """Unlike ==, this tells 1 from true, and takes NaN for itself."""
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)
