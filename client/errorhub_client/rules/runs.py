"""A run as rules read it: its calls with their results, its replies, and how it ended."""

import re
from collections import deque
from dataclasses import dataclass, field
from functools import cached_property

from errorhub_client.rules.values import Value, as_text, embedded
from errorhub_client.shapes import Json, JsonObject

MAX_OPEN_CALLS = 50
MESSAGE_CHARACTERS = 2000
MAX_STATE_CHARACTERS = 20_000  # a longer reply is words, even if it is JSON

USERS = {"user", "human"}
PROMPTERS = USERS | {"system", "developer"}
SPEECH = {"agent.step", "llm.response", "llm.call", "run.end", "handoff"}
REPORTS = {"tool.result", "observation", "error", "guardrail", "run.start", "run.end", "human.feedback"}
ANSWERING_TOOLS = {"final_answer", "final_result", "finish", "attempt_completion", "done"}
ARGUMENT_KEYS = ("arguments", "args", "input", "parameters")
ANSWER_KEYS = ("message", "answer", "final_answer", "content", "text", "response")
READING_VERBS = re.compile(
    "browse|calculate|check|compute|count|describe|fetch|find|get|glob|grep|inspect|list|load|look|lookup|ls"
    "|query|read|retrieve|scan|search|show|think|view",
    re.IGNORECASE,
)
NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
# Frameworks end a run with a word for themselves, such as `__end__` or `TERMINATE`.
MARKER = re.compile(r"(?:__|#+|<|\[)[A-Za-z_-]{3,30}(?:__|#+|>|\])|TERMINATE")
OUTAGE = re.compile(
    r"timed? ?out|connection (?:error|refused|reset)|service unavailable|rate.?limit|too many requests|bad gateway"
    r"|internal server error|overloaded|temporarily unavailable"
    r"|(?:^|\b(?:http|status|code|error|returned|answered)\W{1,3})(?:429|50[0234]|529)\b",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Step:
    """An event of a trajectory, as far as rules read it."""

    agent_name: str = "agent"
    event_type: str = "agent.step"
    input: Json = None
    output: Json = None
    error: Json = None
    event_id: Json = None
    parent_event_id: Json = None
    metadata: JsonObject = field(default_factory=dict)

    @property
    def is_replayed(self) -> bool:
        return bool(self.metadata.get("replayed"))

    @property
    def failure(self) -> str | None:
        """Of a traceback only what follows its frames, since those quote code."""
        if not (self.error or self.event_type == "error"):
            return None
        message = as_text(self.error or self.output)
        if (last_frame := message.rfind('\n  File "')) >= 0:
            message = "\n".join(line for line in message[last_frame:].splitlines() if not line.startswith(" "))
        return message.strip()[:MESSAGE_CHARACTERS]

    @property
    def tool(self) -> str:
        wrapper = self._wrapper
        names = [wrapper.get("tool"), wrapper.get("tool_name"), self.metadata.get("tool_name")]
        names += [wrapper.get("name")] if wrapper.keys() & ARGUMENT_KEYS else []
        return next((name for name in names if isinstance(name, str) and name), self.agent_name)

    @property
    def arguments(self) -> Json:
        sent = self._wrapper
        if len(sent) == 1 or sent.keys() & {"tool", "tool_name", "name"}:
            return next((sent[key] for key in ARGUMENT_KEYS if key in sent), sent)
        return sent if isinstance(self.input, dict) else self.input

    @property
    def is_reply(self) -> bool:
        if self.event_type == "tool.call":
            return self.tool.lower() in ANSWERING_TOOLS
        if self.error or self.event_type not in SPEECH or self.agent_name.lower() in PROMPTERS:
            return False
        said = self.output
        fields = said if isinstance(said, str) and len(said) >= MAX_STATE_CHARACTERS else embedded(said)
        if isinstance(fields, dict):
            said = next((fields[key] for key in ANSWER_KEYS if isinstance(fields.get(key), str | int | float)), said)
        return isinstance(said, str | int | float) and not MARKER.fullmatch(str(said).strip())

    @property
    def told(self) -> Json:
        """What the agent learns from it."""
        if self.event_type in REPORTS or self.agent_name.lower() in PROMPTERS:
            return self.error or self.output or self.input
        return self.output if self.event_type == "tool.call" else self.input

    @property
    def _wrapper(self) -> JsonObject:
        sent = self.input if isinstance(self.input, dict) else {}
        inner = sent.get("function")
        return inner if isinstance(inner, dict) else sent


@dataclass(eq=False)
class Call:
    tool: str
    arguments: Value
    result: Value | None = None
    error: Value | None = None
    succeeded: bool = False

    @property
    def position(self) -> int:
        return self.arguments.position

    @property
    def only_reads(self) -> bool:
        return any(map(READING_VERBS.fullmatch, NAME_PART.findall(self.tool)))

    def end(self, step: Step, position: int) -> "Call":
        self.error = None if (failure := step.failure) is None else Value(position, failure)
        self.result = None if self.error or step.output is None else Value(position, step.output)
        self.succeeded = not self.error and (step.event_type == "tool.result" or self.result is not None)
        return self


class Run:
    def __init__(self, steps: list[Step], goal: Json = None, tokens: int | None = None) -> None:
        self.steps, self.goal, self.tokens, self.last_position = steps, goal, tokens, len(steps) - 1
        self.calls, errors = _calls_and_errors(steps)
        self.replies = [Value(position, _said(step)) for position, step in enumerate(steps) if step.is_reply]
        self.answer = self.replies[-1] if self.replies else None
        acted = max((each.position for steps in (self.calls, self.replies) for each in steps[-1:]), default=-1)
        self.crash = errors[-1] if errors and errors[-1].position > acted else None
        self._last_successes = {call.tool.casefold(): call.position for call in self.calls if call.succeeded}

    def calls_of(self, tool: str | None) -> list[Call]:
        return [call for call in self.calls if tool is None or call.tool.casefold() == tool.casefold()]

    def recovered_from(self, call: Call) -> bool:
        """It failed, and its tool later succeeded."""
        return call.error is not None and self._last_successes.get(call.tool.casefold(), -1) > call.position

    def met_outage(self, but_for: str = "") -> bool:
        """Then what the run left undone may not be the agent's fault."""
        calls = (call for call in self.calls if call.tool.casefold() != but_for.casefold())
        return any(map(is_outage, (self.crash, *(call.error for call in calls if not self.recovered_from(call)))))

    def was_told(self, text: str, before: int) -> bool:
        return text.strip().casefold() in "\n".join(self._told[: before + 1])

    @cached_property
    def _told(self) -> list[str]:
        return [as_text(told).casefold() for told in (self.goal, *(step.told for step in self.steps))]


def is_outage(error: Value | None) -> bool:
    """The call was sound, and the other side failed."""
    return bool(error and OUTAGE.search(error.value))


def _calls_and_errors(steps: list[Step]) -> tuple[list[Call], list[Value]]:
    """The agent's calls, and the errors that belong to no call. A simulated user may have tools too."""
    calls, errors = [], []
    waiting: deque[tuple[Step, Call]] = deque(maxlen=MAX_OPEN_CALLS)
    for position, step in enumerate(steps):
        if step.event_type == "tool.call":
            waiting.append((step, call := Call(step.tool, Value(position, step.arguments)).end(step, position)))
            if step.agent_name.lower() not in USERS:
                calls.append(call)
        elif answered := _answered(step, waiting):
            answered.end(step, position)
        elif step.event_type == "tool.result":  # some importers drop the calls
            calls.append(Call(step.agent_name, Value(position, step.input)).end(step, position))
        elif (failure := step.failure) is not None:
            errors.append(Value(position, failure))
    return calls, errors


def _answered(step: Step, waiting: deque[tuple[Step, Call]]) -> Call | None:
    """By the step's parent, then by the tool's name, and otherwise in order."""
    if not waiting or step.event_type not in ("tool.result", "error"):
        return None
    parent = step.parent_event_id
    matches = [n for n, (asked, _) in enumerate(waiting) if parent is not None and asked.event_id == parent]
    matches = matches or [n for n, (_, call) in enumerate(waiting) if call.tool == step.agent_name]
    if not matches and step.event_type == "error":
        return None
    _, call = waiting[number := matches[0] if matches else 0]
    del waiting[number]
    return call


def _said(step: Step) -> Json:
    value = step.arguments if step.event_type == "tool.call" else step.output
    if isinstance(fields := embedded(value), dict):
        return next((fields[key] for key in ANSWER_KEYS if fields.get(key) is not None), value)
    return value
