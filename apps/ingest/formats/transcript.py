"""Builds a run's steps from acts: who spoke, which result answers which call, and where work was handed over."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass

from apps.core import limits
from apps.core.errors import TooLarge
from apps.core.text import as_text, one_line
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType, event_id_at
from apps.ingest.formats import bundles, loose
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.reading import Reading
from apps.runs.outcomes import Outcome

# Group chats write "Planner (thought)" and "Planner (-> Coder)".
SPEAKER = re.compile(r"(?P<name>.+?) \((?P<aside>(?P<arrow>-> )?(?P<target>[^()]{1,100}))\)")

# The steps hold the whole request, and the goal only names it.
GOAL_LENGTH = 2000

# A result without an id is looked for among this many of the latest calls.
MAX_OPEN_CALLS = 100

COST_DIGITS = 10

NO_MESSAGE = "The tool failed, and gave no message."


@dataclass(eq=False)
class Call:
    tool: str
    position: int
    answered: bool = False
    has_span: bool = False  # a tool's span carries it out


class Transcript:
    def __init__(self) -> None:
        self.events: list[JsonObject] = []
        self.first_request: str | None = None
        self.usage: dict[str, float] = defaultdict(int)
        self._calls: dict[str, Call] = {}
        self._open: deque[Call] = deque(maxlen=MAX_OPEN_CALLS)

    def add(self, act: Act, agent: str | None = None, **fields: Json) -> None:
        """`agent` is who the assistant is at this point. `fields` go to the step."""
        if act.kind is Kind.CALL:
            self.call(act, agent, **fields)
        elif act.kind is Kind.RESULT:
            self.answer(self.call_for(act), act, **fields)
        elif act.failed:
            self._spoken(act, agent, {"event_type": EventType.ERROR, "error": as_text(act.content), **fields})
        else:
            kind = EventType.REFLECTION if act.kind is Kind.THINK else EventType.AGENT_STEP
            self._spoken(act, agent, {"event_type": kind, "output": act.content, **fields})
            if act.role == "user" and act.content and not self.first_request:
                self.first_request = as_text(act.content)

    def call(self, act: Act, agent: str | None, **fields: Json) -> Call:
        call = Call(act.tool or "tool", len(self.events))
        sent = {"tool": call.tool, "arguments": act.content}
        self._spoken(act, agent, {"event_type": EventType.TOOL_CALL, "input": sent, "output": act.preface, **fields})
        self._open.append(call)
        if act.call_id:
            self._calls[act.call_id] = call
        return call

    def call_for(self, result: Act) -> Call | None:
        """By its id, else the oldest unanswered call of that tool."""
        if call := self._calls.get(result.call_id or ""):
            return call
        return next(self.open_calls(result.tool), None)

    def open_calls(self, tool: str | None) -> Iterator[Call]:
        return (call for call in self._open if tool in (None, call.tool))

    def answer(self, call: Call | None, result: Act, **fields: Json) -> None:
        if call:
            call.answered = True
            fields["parent_event_id"] = event_id_at(call.position)
            if call in self._open:
                self._open.remove(call)
        outcome = {"error": as_text(result.content) or NO_MESSAGE} if result.failed else {"output": result.content}
        self.step(call.tool if call else result.tool or "tool", EventType.TOOL_RESULT, **outcome, **fields)

    def hand_over(self, agent: str, to: str, **fields: Json) -> None:
        self.step(agent, EventType.HANDOFF, input={"to": to}, **fields)

    def step(self, agent: str, event_type: EventType, **fields: Json) -> None:
        position = len(self.events)
        if position == limits.MAX_STEPS:
            raise TooLarge(f"A run has more steps than the limit of {limits.MAX_STEPS:,}.")
        own = {"event_id": event_id_at(position), "step_index": position, "agent_name": agent, "event_type": event_type}
        self.events.append(own | {name: value for name, value in fields.items() if value is not None})

    def spend(self, input_tokens: Json = None, output_tokens: Json = None, cost: Json = None) -> None:
        """Adds to what the run used. Input includes cached tokens, output includes reasoning, and cost is in USD."""
        for measure, given in {"input_tokens": input_tokens, "output_tokens": output_tokens, "cost": cost}.items():
            if amount := loose.amount(given):
                self.usage[measure] = round(self.usage[measure] + amount, COST_DIGITS)

    def finish(
        self,
        name: str,
        reading: Reading,
        *,
        source: Json,
        passed: bool | None = None,
        reason: str | None = None,
        model: str | None = None,
        expected: Json = None,
        scores: JsonObject | None = None,
        tags: JsonObject | None = None,
        diagnoses: Json = (),
        **run: Json,
    ) -> None:
        """Adds the run to the reading. `run` holds fields of the trajectory.

        `source` is the part of the file that tells of this run, without what the reader leaves out on purpose.
        `passed` is the file's own pass mark, `reason` says why, and `expected` is its reference answer or the like.
        """
        if reading.skip_if(passed):
            return
        facts = {"model": model, "expected": expected, "scores": scores, "usage": dict(self.usage)}
        run["metadata"] = (run.get("metadata") or {}) | loose.without(facts)
        goal = as_text(run.pop("goal", None) or self.first_request)
        run |= {"goal": one_line(goal, GOAL_LENGTH) if len(goal) > GOAL_LENGTH else goal.strip() or None}
        outcome = None if passed is None else Outcome.PASSED if passed else Outcome.FAILED
        bundle = {"trajectory": run | {"events": self.events}, "diagnoses": list(diagnoses), "outcome": outcome}
        bundles.add(bundle | {"tags": tags or None}, source, name, reading).reason = reason

    def _spoken(self, act: Act, agent: str | None, fields: JsonObject) -> None:
        speaker = act.name or (agent if act.role == "assistant" else None) or act.role
        if decorated := SPEAKER.fullmatch(speaker[:200]):
            speaker, fields["module"] = decorated["name"], decorated["aside"]
            if decorated["arrow"] and act.kind is Kind.SAY:
                fields |= {"event_type": EventType.HANDOFF, "input": {"to": decorated["target"]}}
        fields["metadata"] = loose.without(act.metadata | (fields.get("metadata") or {}))
        self.step(speaker, **fields)
