"""One run of an agent: recorded, and replayed up to an anchor if a plan says so."""

import contextlib
import functools
import inspect
import platform
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self, TypeVar, cast

from errorhub_client.replay import edits, outcomes, steps, streaming
from errorhub_client.replay.differences import Comparer
from errorhub_client.replay.follower import Follower
from errorhub_client.replay.link import Link
from errorhub_client.replay.plan import Plan
from errorhub_client.replay.streaming import inside_a_call
from errorhub_client.replay.tape import Call, Dump, ReplayError, Tape, as_json, certificate, dump_for
from errorhub_client.replay.world import Part, Stream, World
from errorhub_client.shapes import Json, JsonObject

Function = TypeVar("Function", bound=Callable[..., Any])
Decode = Callable[[Json], Any] | None


class Diverged(ReplayError):
    """Before the anchor, the agent asked for something that is not on the tape."""


@dataclass
class Turn:
    call: Call
    recorded: Call | None = None
    served: bool = False
    earlier: Call | None = None  # the last call of the same model


class Session:
    """Writes a tape to `path` when its block ends. Under `ehub verify`, it runs the trial that it is given instead."""

    def __init__(
        self,
        path: str | Path | None = None,
        *,
        goal: str | None = None,
        agent: str = "agent",
        framework: str | None = None,
        configuration: JsonObject | None = None,
        volatile: Iterable[str] = (),
        plan: Plan | None = None,
    ) -> None:
        """`volatile` names what a replay is not to compare: each FIELD, FIELD~REGEX or ~REGEX."""
        self.plan = plan or Plan.from_environment()
        self.path, self.agent = (self.plan.trace if self.plan else path), agent
        about = {"trace_id": uuid.uuid4().hex, "goal": goal, "framework": framework, "started_at": datetime.now(UTC)}
        self.tape = Tape(as_json(about) | {"events": []}, as_json(configuration or {}))
        self.tape.volatile = [volatile] if isinstance(volatile, str) else list(volatile)
        self._proxy = Link.from_environment()
        self._source: Tape | None = None
        self._anchor: Call | None = None
        self._first_live_group = 0
        if self.plan and self.plan.tape:
            self._load(Tape.load(self.plan.tape), self.plan)
        named = [name for owner in (self.tape, self._source, self.plan) if owner for name in owner.volatile]
        self._comparer = Comparer(named, changed=bool(self.plan and self.plan.changed))
        self._follower = Follower(self._source, self._comparer) if self._source else None
        self._open_streams: list[streaming.Tap] = []
        self._world, self._lock = World(), threading.RLock()
        self._turns: list[Turn] = []  # of the group that is going on
        self._in_flight = self._groups = 0
        self._last_of_model: dict[str, Call] = {}
        self._recorded_state: JsonObject = {}  # as the tape has it after the calls served so far
        self._broken: ReplayError | None = None
        self._is_live = not self._must_serve()

    @property
    def fix(self) -> JsonObject | None:
        """The fix's `summary` and `change`, from the anchor on in the treatment arm. Read it before each call."""
        is_live = self._is_live and not (self._proxy and self._proxy.is_replaying)
        return self.plan.fix if self.plan and is_live and self.plan.intervention == "agent" else None

    def model(self, function: Function, *, name: str = "", agent: str = "", decode: Decode = None) -> Function:
        """`decode` rebuilds a result that is not JSON, or each chunk of a stream. The SDKs' own need none."""
        return self._wrap(function, "model", name, agent, decode)

    def tool(self, function: Function, *, name: str = "", agent: str = "", decode: Decode = None) -> Function:
        return self._wrap(function, "tool", name, agent, decode)

    def state(self, name: str, save: Callable[[], Json], restore: Callable[[Json], object]) -> None:
        """Registers something that calls change, such as a database. `save` returns it as JSON."""
        self._register(name, Part(save, restore))

    def random(self, name: str, source: Any, *, restore: bool = True) -> None:
        """Registers a random stream. With `restore=False`, some `state` restores it, and it is only checked."""
        stream = self._world.streams[name] = Stream(source)
        if restore:
            self._register(name, stream)
        if self.plan and self._is_live and not self._certifies:
            stream.reseed(f"{self.plan.seed} {name}")

    def note(self, output: Json = None, *, error: str | None = None, agent: str = "") -> None:
        """Adds a step that is no call, such as the answer or the grader's complaint."""
        kind = "error" if error else "agent.step"
        self._add_steps(
            [{"agent_name": agent or self.agent, "event_type": kind, "output": as_json(output), "error": error}]
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        for tap in list(self._open_streams):
            tap.end()
        if isinstance(error, Exception):
            self.note(error=f"{type(error).__name__}: {error}")
        expected = self._follower.next if self._follower and not self._broken else None
        if self._follower and expected and (self._certifies or not self._is_live):
            self._follower.diverge(expected, "the run ended before it" + (f", with {error!r}" if error else ""))
        if not self._is_live and self._follower:
            self._broken = self._broken or Diverged(self._follower.divergence)
        self._conclude()
        if self._proxy:
            self.tape.save(self._proxy.session_tape)
        if self.path and not (self._proxy and self.plan):  # the proxy writes a trial's trace
            self.tape.save(self.path)
        if self._broken and not self._certifies and error is not self._broken:
            raise self._broken  # though the agent caught it, this was no trial

    @property
    def _certifies(self) -> bool:
        return self.plan is not None and self.plan.arm == "certify"

    def _load(self, tape: Tape, plan: Plan) -> None:
        anchor = tape.call_at(plan.anchor or 0)
        if not tape.is_http:
            self._source, self._anchor, self.tape.format = tape, anchor, tape.format
            # To edit the anchor's result, both arms are served the anchor too.
            self._first_live_group = anchor.group + (plan.intervention != "agent" and not self._certifies)
        elif not self._proxy:
            raise ReplayError(f"{plan.tape} was recorded by `ehub record`, so only its proxy can replay it.")
        elif tape.session:
            self._source, calls = tape.session, tape.session.calls
            later = (call.group for call in calls if call.ended > anchor.started)
            self._first_live_group = next(later, calls[-1].group + 1 if calls else 0)

    def _conclude(self) -> None:
        if not (self._source and self._follower):
            return
        self.tape.fault = str(self._broken) if self._broken else None
        self.tape.divergence = self._follower.divergence or self.tape.fault
        if difference := Comparer().values(self._source.configuration, self.tape.configuration):
            self.tape.divergence = f"The configuration {difference}."
        if self._certifies and not self.tape.divergence:
            configuration = {"python": platform.python_version(), **self.tape.configuration}
            matched = len(self._source.calls), len(self._world.streams)
            self.tape.certificate = certificate(*matched, configuration, self._comparer.ignored)

    def _register(self, name: str, part: Part | Stream) -> None:
        self._world.parts[name] = part
        if self._source and name in self._source.initial and not (self._is_live and self.tape.calls):
            self._world.restore({name: self._source.initial[name]})
            if self.plan and self._is_live and not self._certifies:  # restoring it may have reseeded a stream
                self._world.reseed(self.plan.seed)
        self.tape.initial[name] = as_json(part.save())

    def _wrap(self, function: Function, kind: str, name: str, agent: str, decode: Decode) -> Function:
        name, agent = name or getattr(getattr(function, "func", function), "__name__", kind), agent or self.agent
        dump = dump_for(kind, self.tape.format)

        def begin(args: tuple[Any, ...], kwargs: JsonObject) -> Turn:
            request = {key: as_json(value, dump) for key, value in _arguments(function, args, kwargs).items()}
            return self._begin(Call(kind, name, agent, request, 0, 0, started=time.time()))

        @functools.wraps(function)
        def blocking(*args: Any, **kwargs: Any) -> Any:
            if inside_a_call.get():
                return function(*args, **kwargs)
            with self._running(turn := begin(args, kwargs)):
                if turn.served:
                    return outcomes.replayed(turn.call, decode)
                if inspect.iscoroutine(result := function(*args, **kwargs)):
                    result.close()
                    raise ReplayError(f"{name} returns a coroutine; to record it, wrap an `async def` that awaits it.")
                return self._noted(turn, result, dump)

        @functools.wraps(function)
        async def awaitable(*args: Any, **kwargs: Any) -> Any:
            if inside_a_call.get():
                return await function(*args, **kwargs)
            with self._running(turn := begin(args, kwargs)):
                if turn.served:
                    return outcomes.replayed(turn.call, decode)
                return self._noted(turn, await function(*args, **kwargs), dump, is_async=True)

        # SDKs decorate their async methods with plain functions.
        inner = function.func if isinstance(function, functools.partial) else function
        is_async = any(map(inspect.iscoroutinefunction, (inner, inspect.unwrap(inner), type(inner).__call__)))
        return cast(Function, awaitable if is_async else blocking)

    def _noted(self, turn: Turn, result: Any, dump: Dump, is_async: bool = False) -> Any:
        """A stream reaches the agent as it arrives, so its call's result is filled in later."""
        call = turn.call
        if call.kind != "model" or not streaming.is_stream(result):
            outcomes.note_result(call, result, dump)
            return result

        def end(error: BaseException | None) -> None:
            with self._lock:
                self._open_streams.remove(tap)
                outcomes.note_end_of_stream(call)
                if error:
                    outcomes.note_error(call, error)
                self._settle(turn)

        call.chunks, call.is_async = [], hasattr(result, "__anext__") and (is_async or not hasattr(result, "__next__"))
        tap = streaming.Tap(lambda chunk: outcomes.note_chunk(call, chunk, dump), end)
        self._open_streams.append(tap)
        return streaming.tapped(result, tap)

    def _begin(self, call: Call) -> Turn:
        with self._lock:
            if self._broken:
                raise self._broken
            call.group, call.position = self._groups, len(self.tape.trajectory["events"])
            follows = self._follower and (not self._is_live or self._certifies)
            turn = Turn(call, self._follower.match(call) if self._follower and follows else None, not self._is_live)
            if turn.served:
                try:
                    self._fill(turn)
                except ReplayError as error:
                    self._broken = error
                    raise
            self.tape.calls.append(call)
            self._add_steps(steps.of_call(call, None))  # to keep its place
            self._turns.append(turn)
            self._in_flight += 1
            return turn

    def _fill(self, turn: Turn) -> None:
        call, recorded, plan = turn.call, turn.recorded, cast(Plan, self.plan)
        if recorded is None:
            raise Diverged(cast(Follower, self._follower).divergence)
        call.result, call.raised, call.needs_decoding = recorded.result, recorded.raised, recorded.needs_decoding
        call.chunks, call.is_async, call.classes = recorded.chunks, recorded.is_async, recorded.classes
        if recorded is self._anchor and plan.arm == "treatment":
            if call.chunks is not None:
                raise ReplayError("A Session cannot edit a streamed reply. Record the agent with `ehub record`.")
            call.result, call.raised = edits.edited(recorded.result, plan.intervention, plan.edit), None

    @contextlib.contextmanager
    def _running(self, turn: Turn) -> Iterator[None]:
        token = inside_a_call.set(True)
        try:
            yield
        except BaseException as error:
            if not turn.served:
                outcomes.note_error(turn.call, error)
            elif isinstance(error, ReplayError):
                self._broken = error
            raise
        finally:
            inside_a_call.reset(token)
            with self._lock:
                self._end(turn)

    def _end(self, turn: Turn) -> None:
        call = turn.call
        turn.earlier, self._last_of_model[call.name] = self._last_of_model.get(call.name), call
        if turn.served or call.chunks is None:
            self._settle(turn)
        self._in_flight -= 1
        expected = self._follower.next if self._follower else None
        if not self._in_flight and not (turn.recorded and expected and expected.group == turn.recorded.group):
            self._end_group(call)

    def _settle(self, turn: Turn) -> None:
        """Once the call's outcome is known."""
        call, turn.call.ended = turn.call, time.time()
        made = steps.of_call(call, turn.earlier)
        for event, step in zip(self.tape.trajectory["events"][call.position :], made, strict=False):
            event |= step
        if self._follower and turn.recorded and not turn.served:
            self._follower.compare_outcomes(turn.recorded, call)

    def _end_group(self, last: Call) -> None:
        turns, self._turns = self._turns, []
        ended = next((t.recorded for t in turns if t.recorded and t.recorded.streams is not None), None)
        if ended and self._follower and self.plan:
            undone = self.plan.undo_effects and self.plan.arm == "treatment" and turns[0].recorded is self._anchor
            if not self._is_live and not undone:
                self._recorded_state |= ended.changed
                self._world.restore(self._world.differing(self._recorded_state))
            self._follower.compare_streams(ended, self._world.positions())
        if not self._is_live and self.plan and not self._must_serve():
            self._is_live = True
            if not self._certifies:
                self._world.reseed(self.plan.seed)
        last.streams, last.changed = self._world.positions(), self._world.changes()
        self._groups += 1

    def _must_serve(self) -> bool:
        expected = self._follower.next if self._follower else None
        return expected is not None and expected.group < self._first_live_group

    def _add_steps(self, made: list[JsonObject]) -> None:
        with self._lock:
            events = self.tape.trajectory["events"]
            marks = {} if self._is_live else {"metadata": {"replayed": True}}
            for step in made:
                place = {"event_id": f"evt_{len(events)}", "step_index": len(events)}
                events.append({"trace_id": self.tape.trajectory["trace_id"]} | place | marks | step)


def _arguments(function: Callable[..., Any], args: tuple[Any, ...], kwargs: JsonObject) -> JsonObject:
    """By name, so that passing a value by position or by keyword is the same request."""
    try:
        bound = inspect.signature(function).bind(*args, **kwargs)
    except (TypeError, ValueError):
        return {"args": args, **kwargs}
    named: JsonObject = {}
    for name, value in bound.arguments.items():
        named |= value if bound.signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD else {name: value}
    return named
