"""A run as who said what, and which call got which result. A huge run is read thinly, so the work stays bounded."""

import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import repeat

from apps.core.json_text import embedded
from apps.core.text import one_line
from apps.core.types import Json
from apps.incidents.roles import INSTRUCTIONS, USERS
from apps.incidents.shapes import Event, EventType, Trajectory
from apps.retrieval.features import behaviour

FIRST_STEPS, LAST_STEPS = 100, 300
RUN_CHARACTERS = 200_000
STEP_CHARACTERS = 20_000
MAX_VALUES = 500  # of one step's JSON
VALUE_COST = 8  # characters, or a run of many short values would be slow
MAX_OPEN_CALLS = 50
NAME_LENGTH = 80
GAP = "\n[…]\n"  # stands where text was left out
OUT_OF_TOKENS = ("length", "max_tokens", "max_output_tokens")

SPEECH = {EventType.AGENT_STEP, EventType.LLM_RESPONSE, EventType.LLM_CALL, EventType.RUN_END, EventType.HANDOFF}
THOUGHT = {EventType.REFLECTION, EventType.PLAN}
ARGUMENT_KEYS = ("arguments", "args", "input", "parameters")
# Where a model that must answer in JSON puts its words.
ANSWER_KEYS = ("message", "answer", "final_answer", "content", "text", "response")
# Frameworks end a run with a word for themselves, such as `__end__` or `TERMINATE`.
MARKER = re.compile(r"\s*(?:(?:__|#+|<|\[)[A-Za-z_-]{3,30}(?:__|#+|>|\])|TERMINATE)\s*")

# Some agents give their answer by calling a tool.
ANSWERING_TOOLS = {"final_answer", "final_result", "finish", "attempt_completion", "done"}

# Shells, interpreters and editors: their calls fail in the ordinary course of work, and one can stand in for another.
WORKBENCH_TOOL = re.compile(
    r"bash|shell|terminal|python|interpreter|editor|patch|^(?:exec|run|execute|edit|multiedit|write|read|grep|glob)$"
    r"|(?:exec|run|execute)_?(?:command|cmd|code|tests?)|(?:edit|write|create|replace)\w*file|str_replace",
    re.IGNORECASE,
)
WORKBENCH_ARGUMENTS = {"command", "cmd", "file_path", "filepath"}
# A tool that takes nothing else only reads, whatever its name.
QUESTIONS = {"query", "q", "question", "url", "expression"}


@dataclass
class Turn:
    position: int
    speaker: str
    text: str
    is_cut_off: bool = False


@dataclass(eq=False)
class Call:
    position: int
    tool: str
    sent: Json
    allowed: int
    result_position: int | None = None
    result: str = ""
    returned: Json = None  # the result as it came
    failed: bool = False
    read_only_hint: bool | None = None  # MCP's, where the step has it

    @cached_property
    def arguments(self) -> list[tuple[str, str]]:
        """Each value at any depth, with the nearest key."""
        return list(leaves(_parsed(self.sent), self.allowed))

    @cached_property
    def fields(self) -> list[tuple[str, str]]:
        """The same of its result. Plain text is one value with no key."""
        return list(leaves(_parsed(self.returned), self.allowed))

    @cached_property
    def is_workbench(self) -> bool:
        return bool(WORKBENCH_TOOL.search(self.tool)) or any(
            key.lower() in WORKBENCH_ARGUMENTS for key, _ in self.arguments
        )

    @cached_property
    def only_reads(self) -> bool:
        return has_reading_name(self.tool) or bool(
            self.arguments and all(key in QUESTIONS for key, _ in self.arguments)
        )

    @property
    def succeeded(self) -> bool:
        return not self.failed and self.result_position is not None


@dataclass
class Outline:
    goal: str
    steps: int
    calls: list[Call] = field(default_factory=list)  # the agent's
    user_calls: list[Call] = field(default_factory=list)
    requests: list[Turn] = field(default_factory=list)  # what the user said
    replies: list[Turn] = field(default_factory=list)  # what agents said
    thoughts: list[Turn] = field(default_factory=list)  # reasoning, and the words that came with a call
    context: list[Turn] = field(default_factory=list)  # instructions and observations
    crashes: list[Turn] = field(default_factory=list)  # errors that belong to no call

    @property
    def task(self) -> str:
        """Where agents only talk to each other, the first to speak sets it."""
        return "\n".join([self.goal, *(turn.text for turn in (self.requests or self.replies[:-1])[:1])])

    @property
    def answer(self) -> Turn | None:
        """The last reply, unless the agent made a call after it."""
        if self.replies and not (self.calls and self.calls[-1].position > self.replies[-1].position):
            return self.replies[-1]
        return None


def outline(trajectory: Trajectory) -> Outline:
    events = trajectory.events
    positions = kept_positions(events)
    allowed = min(STEP_CHARACTERS, 2 * RUN_CHARACTERS // len(positions))
    run = Outline(text_of(trajectory.goal, STEP_CHARACTERS), len(events))
    waiting: deque[tuple[Event, Call]] = deque(maxlen=MAX_OPEN_CALLS)
    for position in positions:
        event = events[position]
        if position > FIRST_STEPS and position == len(events) - LAST_STEPS:
            waiting.clear()  # their results were skipped
            run.context.append(Turn(position - 1, "", GAP))
        if event.event_type == EventType.TOOL_CALL:
            waiting.append((event, _add_call(run, event, position, allowed)))
        elif call := _answered(event, waiting):
            _add_result(call, event, position)
        elif event.event_type == EventType.TOOL_RESULT:  # some importers drop the calls
            run.calls.append(Call(position, event.agent_name[:NAME_LENGTH], event.input, allowed))
            _add_result(run.calls[-1], event, position)
        else:
            _add_turn(run, event, position, allowed)
    if any(call.result_position not in (None, call.position) for call in run.calls):
        for _, call in waiting:  # results are steps of their own here, so its output was the agent's words
            if not call.failed:
                call.result_position, call.result, call.returned = None, "", None
    return run


def calls_of_results(events: Mapping[int, Event]) -> dict[int, int]:
    """For each step that is a call's result, that call. All are given by their positions, and in order."""
    waiting: deque[tuple[Event, Call]] = deque(maxlen=MAX_OPEN_CALLS)
    calls = {}
    for position, event in events.items():
        if event.event_type == EventType.TOOL_CALL:
            waiting.append((event, Call(position, behaviour.tool_name(event), None, 0, failed=bool(event.error))))
        elif call := _answered(event, waiting):
            calls[position] = call.position
    return calls


def kept_positions(events: Sequence[Event]) -> list[int]:
    return [*range(min(FIRST_STEPS, len(events))), *range(max(FIRST_STEPS, len(events) - LAST_STEPS), len(events))]


def text_of(value: Json, allowed: int) -> str:
    """Its start and its end."""
    if not isinstance(value, str):
        return "\n".join(f"{key}: {text}" if key else text for key, text in leaves(value, allowed))
    return value if len(value) <= allowed else value[: allowed // 2] + GAP + value[len(value) - allowed // 2 :]


def leaves(value: Json, allowed: int) -> Iterator[tuple[str, str]]:
    stack: list[Iterator[tuple[str, Json]]] = [iter([("", value)])]
    for _ in range(MAX_VALUES):
        while stack and (entry := next(stack[-1], None)) is None:
            stack.pop()
        if not stack or entry is None:
            return
        if allowed <= 0:
            break
        key, item = entry
        if isinstance(item, dict):
            stack.append(iter(item.items()))
        elif isinstance(item, list):
            stack.append(zip(repeat(key), item))
        elif item is not None:
            text = text_of(str(item), allowed)
            allowed -= len(text) + VALUE_COST
            yield str(key)[:NAME_LENGTH], text
    yield "", GAP


def quote(text: str, length: int = 100) -> str:
    return f"“{one_line(text, length)}”"


@lru_cache(maxsize=1000)
def has_reading_name(tool: str) -> bool:
    return behaviour.Call(tool, "", failed=False).only_reads


def sent_by(call: Event) -> Json:
    """Its arguments, without the wrapper that names the tool."""
    sent = call.input
    if isinstance(sent, dict):
        sent = sent["function"] if isinstance(sent.get("function"), dict) else sent
        sent = next((sent[key] for key in ARGUMENT_KEYS if key in sent), sent)
    return sent


def _add_call(run: Outline, event: Event, position: int, allowed: int) -> Call:
    call = Call(position, behaviour.tool_name(event)[:NAME_LENGTH], sent_by(event), allowed)
    hints = event.metadata.get("annotations", event.metadata)
    if isinstance(hints, dict) and isinstance(hint := hints.get("readOnlyHint"), bool):
        call.read_only_hint = hint
    if event.error or event.output is not None:
        _add_result(call, event, position)  # unless a result follows, the step holds its own
    if call.tool.lower() in ANSWERING_TOOLS:
        said = "\n".join(value for _, value in call.arguments)
        run.replies.append(Turn(position, event.agent_name[:NAME_LENGTH], said or call.tool))
    else:
        (run.user_calls if event.agent_name.lower() in USERS else run.calls).append(call)
    if isinstance(event.output, str) and event.output:
        run.thoughts.append(Turn(position, event.agent_name[:NAME_LENGTH], call.result))
    return call


def _answered(event: Event, waiting: deque[tuple[Event, Call]]) -> Call | None:
    """By the step's parent, then by the tool's name, and otherwise in order."""
    if not waiting or event.event_type not in (EventType.TOOL_RESULT, EventType.ERROR):
        return None
    parent = event.parent_event_id
    matches = [n for n, (asked, _) in enumerate(waiting) if parent and asked.event_id == parent]
    matches = matches or [n for n, (_, call) in enumerate(waiting) if call.tool == event.agent_name and not call.failed]
    if not matches and event.event_type == EventType.ERROR:
        return None
    number = matches[0] if matches else next((n for n, (_, call) in enumerate(waiting) if not call.failed), 0)
    _, call = waiting[number]
    del waiting[number]
    return call


def _add_result(call: Call, event: Event, position: int) -> None:
    call.result_position, call.result = position, text_of(event.error or event.output, call.allowed)
    call.returned = event.output
    call.failed |= bool(event.error) or event.event_type == EventType.ERROR


def _add_turn(run: Outline, event: Event, position: int, allowed: int) -> None:
    speaker, kind, said = event.agent_name[:NAME_LENGTH], event.event_type, event.output
    if event.error or kind == EventType.ERROR:
        run.crashes.append(Turn(position, speaker, text_of(event.error or said, allowed)))
    elif speaker.lower() in USERS or kind == EventType.HUMAN_FEEDBACK:
        if (text := text_of(said or event.input, allowed)) and not MARKER.fullmatch(text):
            run.requests.append(Turn(position, speaker, text))
    elif kind in THOUGHT:
        run.thoughts.append(Turn(position, speaker, text_of(said, allowed)))
    elif kind in SPEECH and speaker.lower() not in INSTRUCTIONS and (words := words_of(said, allowed)) is not None:
        if not MARKER.fullmatch(words):
            run.replies.append(Turn(position, speaker, words, event.metadata.get("finish_reason") in OUT_OF_TOKENS))
    elif text := text_of([event.input, said], allowed):
        run.context.append(Turn(position, speaker, text))


def words_of(said: Json, allowed: int) -> str | None:
    """None for a framework's state, which is nobody's words."""
    if isinstance(fields := _parsed(said), dict):
        said = next((fields[key] for key in ANSWER_KEYS if isinstance(fields.get(key), str | int | float)), said)
    return text_of(said, allowed) if isinstance(said, str | int | float) else None


def _parsed(value: Json) -> Json:
    return embedded(value) if isinstance(value, str) and len(value) < STEP_CHARACTERS else value
