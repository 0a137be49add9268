"""Decides for each request whether it is served from the tape or goes live, and keeps every call."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from errorhub_client.proxy import bodies, history
from errorhub_client.proxy.credentials import Credentials
from errorhub_client.replay.apis import APIS
from errorhub_client.replay.apis.api import INSTRUCTORS, mapping, numbered
from errorhub_client.replay.differences import Comparer, divergence
from errorhub_client.replay.link import Link
from errorhub_client.replay.plan import Plan
from errorhub_client.replay.tape import Call, ReplayError, Tape
from errorhub_client.shapes import JsonObject

RETRIED = (408, 409, 429)  # and from 500 on, as the SDKs have it


@dataclass(eq=False)
class Exchange:
    """A call while it goes on."""

    call: Call
    has_hung_up: Callable[[], bool]
    is_retry: bool = False  # by the SDK's own word
    recorded: Call | None = None  # the tape's call that it was served
    pieces: list[bytes] = field(default_factory=list)  # of a live reply
    has_ended: bool = False

    @property
    def served(self) -> bool:
        return self.recorded is not None

    def open(self, status: int, content_type: str) -> None:
        self.call.status, self.call.media_type = status, content_type.partition(";")[0].strip().lower()

    def end(self, cut_by: str | None) -> None:
        self.call.cut_by, self.call.ended, self.has_ended = cut_by, time.time(), True

    def outcome(self) -> Call:
        """The call as far as it has got. Agents often stop reading once they have the last event."""
        call = replace(self.call) if self.has_ended else replace(self.call, cut_by="agent", ended=time.time())
        if self.served or call.status is None:
            return call
        bodies.note_reply(call, b"".join(self.pieces))
        if call.cut_by == "agent" and call.kind == "model" and APIS[call.name].stop_reason(mapping(call.result)):
            call.cut_by = None
        return call

    def has_failed(self) -> bool:
        """In a way that a second try may mend."""
        if not (self.has_ended or self.has_hung_up()):
            return False
        call = self.outcome()
        broke_off = call.cut_by or (call.chunks and mapping(call.result).get("error"))
        return bool(call.status is None or call.status in RETRIED or call.status >= 500 or broke_off)


class Player:
    """Calls before the anchor may come in any order, since a replay has other timing than the recording had."""

    def __init__(self, plan: Plan, source: Tape | None, credentials: Credentials, link: Link) -> None:
        """`source` is the HTTP tape to replay."""
        self.plan, self.source, self.credentials, self._link = plan, source, credentials, link
        self.comparer = Comparer([*plan.volatile, *(source.volatile if source else [])], plan.changed)
        self.exchanges: list[Exchange] = []
        self.fault: str | None = None
        self._lock = threading.Lock()
        self.anchor = source.call_at(plan.anchor or 0) if source else None
        self.edit = history.Edit.of(plan, source) if source and _edits_history(plan) else None
        self.to_serve = _calls_to_serve(source, self.anchor, self.edit) if source and self.anchor else []
        self.wrappers = _wrappers(source, self.anchor) if source and self.anchor else {}
        self._unserved = list(self.to_serve)
        self._link.set_replaying(bool(self.awaited))

    @property
    def awaited(self) -> list[Call]:
        """The model calls that the agent has yet to make before it is live."""
        return [call for call in self._unserved if call.kind == "model" and id(call) not in self.wrappers]

    def begin(self, exchange: Exchange) -> None:
        """Fills the call in if it is served. Raises if the replay has diverged."""
        with self._lock:
            if self.fault:
                raise ReplayError(self.fault)
            call, call.started = exchange.call, time.time()
            failed = self._retried_by(exchange)
            exchange.recorded = failed.recorded if failed else self._match(call)
            if exchange.recorded:
                self._fill(exchange, exchange.recorded)
            if failed:
                call.retries, call.started = failed.call.retries + 1, failed.call.started
                self.exchanges[self.exchanges.index(failed)] = exchange
            else:
                self.exchanges.append(exchange)
            self._link.set_replaying(bool(self.awaited))

    def live_requests(self, exchange: Exchange) -> list[JsonObject]:
        """What to send the provider, and what to send instead if it refuses that."""
        call = exchange.call
        if call.kind != "model":
            return [call.request]
        with self._lock:
            served = {str(mapping(old.call.result).get("id")): old.call for old in self.exchanges if old.served}
        requests, previous = [call.request], call.request.get("previous_response_id")
        if isinstance(previous, str) and previous in served:
            # The provider holds the history as it was recorded, and only for a while.
            is_stale = self.edit or (self.plan.changed and any(map(_has_instructor, served.values())))
            requests = [call.request] * (not is_stale) + [history.written_out(call.request, served)]
        if self.edit and self.plan.arm == "treatment":
            requests = [self.edit.of_request(replace(call, request=request)) for request in requests]
        if self.plan.directive:
            requests = [APIS[call.name].directed(request, self.plan.directive) for request in requests]
        return requests

    def _as_on_tape(self, call: Call) -> Call:
        return replace(call, request=self.credentials.hidden_in_request(call.request))

    def _retried_by(self, exchange: Exchange) -> Exchange | None:
        """A retry takes the failed call's place, so a replay depends neither on outages nor on their pauses."""
        call, latest = exchange.call, self.exchanges if exchange.is_retry else self.exchanges[-1:]
        alike = (old for old in reversed(latest) if (old.call.name, old.call.request) == (call.name, call.request))
        failed = next((old for old in alike if old.has_failed()), None)
        if failed and failed.served and self.source:  # the tape may hold the second try as a call of its own
            to_come = self._unserved + self.source.calls[len(self.to_serve) :]
            return None if any(self._is_same(other, self._as_on_tape(call)) for other in to_come) else failed
        return failed

    def _match(self, call: Call) -> Call | None:
        if not (self.source and self._unserved):
            return None
        call, awaited = self._as_on_tape(call), self.awaited
        recorded = next((other for other in self._unserved if self._is_same(other, call)), None)
        if recorded:
            self._unserved = [other for other in self._unserved if other is not recorded]
        elif awaited and not self._is_ahead(call, self.source):
            namesakes = [other for other in self._unserved if other.name == call.name]
            if namesakes:
                self.fault = divergence(namesakes[0], f"its request {self.comparer.requests(namesakes[0], call)}")
            else:
                self.fault = divergence(awaited[0], f"the agent called {call.name} instead")
            self.fault = self.credentials.hidden(self.fault)
            raise ReplayError(self.fault)
        return recorded

    def _is_ahead(self, call: Call, source: Tape) -> bool:
        """Whether it belongs after the anchor, and one of the agent's threads has got there before the others."""
        if call.kind != "model" and self.plan.changed:
            return True
        live = [exchange.call for exchange in self.exchanges if not exchange.served and exchange.call.kind == "model"]
        later = source.calls[len(self.to_serve) :]
        return bool(live) or any(self._is_same(other, call) for other in later)

    def _is_same(self, recorded: Call, call: Call) -> bool:
        return recorded.name == call.name and not self.comparer.requests(recorded, call)

    def _fill(self, exchange: Exchange, recorded: Call) -> None:
        call = exchange.call
        call.status, call.media_type, call.needs_decoding = (
            recorded.status,
            recorded.media_type,
            recorded.needs_decoding,
        )
        call.result, call.chunks = recorded.result, recorded.chunks
        exchange.end(recorded.cut_by)
        if call.kind != "model" or call.status != 200 or not isinstance(call.result, dict):
            return
        if self.edit and self.plan.arm == "treatment" and recorded is self.edit.call:
            call.result = self.edit.of_reply(recorded.result)
        if call.result is not recorded.result or _delivery(call) != _delivery(recorded):
            call.chunks = bodies.streamed(call, call.request) if call.request.get("stream") else None
            call.media_type = bodies.STREAM if call.chunks else bodies.JSON


def _edits_history(plan: Plan) -> bool:
    return plan.intervention != "agent" and plan.arm != "certify"


def _calls_to_serve(source: Tape, anchor: Call, edit: history.Edit | None) -> list[Call]:
    count = next(number for number, call in enumerate(source.calls) if call is anchor)
    calls = source.calls[: count + bool(edit and edit.follows_the_anchor)]
    if any(call.kind == "model" and call.request.get("conversation") for call in calls):
        raise ReplayError("The provider keeps this run's conversation, and cannot rewind it. Anchor at step 0.")
    return calls


def _wrappers(source: Tape, anchor: Call) -> dict[int, int]:
    """A Session serves a wrapped call as a whole, so the requests that were made inside it do not come again.

    Gives the number of that wrapped call for the `id` of each such request.
    """
    wrapped = source.session.calls if source.session else []
    live = {call.group for call in wrapped if call.ended > anchor.started}
    return {
        id(call): number
        for number, outer in enumerate(wrapped)
        for call in source.calls
        if outer.group not in live and outer.started <= call.started <= outer.ended
    }


def _delivery(call: Call) -> list[object]:
    return [bool(call.request.get("stream")), call.request.get("stream_options")]


def _has_instructor(call: Call) -> bool:
    return any(item.get("role") in INSTRUCTORS for _, item in numbered(call.request.get("input")))
