"""What a run did, apart from what it was about: the same fault looks the same in another task."""

import json
import re
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from apps.incidents.roles import PROMPTERS
from apps.incidents.shapes import Event, EventType
from apps.retrieval.features.words import IDENTIFIER_PART

# Tools are named verb first or verb last. One without such a verb is taken to change something.
READING_VERB = re.compile(
    "browse|calculate|check|compute|count|describe|fetch|find|get|glob|grep|inspect|list|load|look|lookup|ls"
    "|query|read|retrieve|scan|search|show|think|view",
    re.IGNORECASE,
)

# A run is mostly judged by what it changed, and first of all by the first change, which later steps build on.
CHANGED = 1.0
CHANGED_FIRST = 1.0
CHANGED_NOTHING = 1.0
LOOPED = 0.6
FAILED = 0.4
RAISED = 0.4
READ = 0.3
ENDED = 0.3
HANDED_OVER = 0.15

# Twice is a retry.
LOOP_REPEATS = 3

MAX_FEATURES = 500


@dataclass
class Call:
    tool: str
    arguments: str
    failed: bool
    position: int = 0

    @property
    def only_reads(self) -> bool:
        return any(READING_VERB.fullmatch(part) for part in IDENTIFIER_PART.findall(self.tool))


def features(events: Sequence[Event], error_lines: Sequence[str]) -> dict[str, float]:
    """Each feature is a phrase that can be shown as the reason for a match."""
    calls, found = tool_calls(events), {}
    changes = [call.tool for call in calls if not call.failed and not call.only_reads]
    if changes:
        found[f"first changed something with {changes[0]}"] = CHANGED_FIRST
    else:
        # With the cast, or every run without tools would be like every other.
        found[f"changed nothing, led by {_most_active(events)}"] = CHANGED_NOTHING
    for call in calls:
        if call.failed:
            found[f"{call.tool} failed"] = FAILED
        else:
            found[f"called {call.tool}"] = READ if call.only_reads else CHANGED
    repeats = Counter((call.tool, call.arguments) for call in calls)
    repeats.update((e.agent_name, e.output) for e in _turns(events) if isinstance(e.output, str) and e.output)
    found |= {f"{name} looped": LOOPED for (name, _), times in repeats.items() if times >= LOOP_REPEATS}
    kinds = (line.partition(":")[0] for line in error_lines)
    found |= {f"raised {kind}": RAISED for kind in kinds if kind.isidentifier() and kind.lower() != "error"}
    speakers = [event.agent_name for event in _turns(events)]
    found |= {f"{a} handed over to {b}": HANDED_OVER for a, b in pairwise(speakers) if a != b}
    found[f"ended {'in an error of' if events[-1].error else 'with'} {events[-1].agent_name}"] = ENDED
    return dict(sorted(found.items(), key=lambda feature: -feature[1])[:MAX_FEATURES])


def tool_calls(events: Sequence[Event]) -> list[Call]:
    """Results are paired with calls by the tool's name where they give one, and otherwise in order."""
    calls: list[Call] = []
    unanswered: deque[Call] = deque(maxlen=50)
    for position, event in enumerate(events):
        if event.event_type == EventType.TOOL_CALL:
            calls.append(Call(tool_name(event), json.dumps(event.input, sort_keys=True), bool(event.error), position))
            unanswered.append(calls[-1])
        elif event.event_type in (EventType.TOOL_RESULT, EventType.ERROR) and unanswered:
            call = next((call for call in unanswered if call.tool == event.agent_name), unanswered[0])
            unanswered.remove(call)
            call.failed |= bool(event.error) or event.event_type == EventType.ERROR
        elif event.event_type == EventType.TOOL_RESULT:  # some importers drop the calls
            calls.append(Call(event.agent_name, json.dumps(event.output, sort_keys=True), bool(event.error), position))
    return calls


def tool_name(call: Event) -> str:
    """AgentDebugX's importers put it in `agent_name`. Other traces wrap the arguments with it."""
    wrapper = call.input if isinstance(call.input, dict) else {}
    if isinstance(function := wrapper.get("function"), dict):
        wrapper = function
    names = [wrapper.get("tool"), wrapper.get("tool_name"), call.metadata.get("tool_name")]
    if wrapper.keys() & {"arguments", "args", "input", "parameters"}:
        names.append(wrapper.get("name"))
    return next((name for name in names if isinstance(name, str) and name), call.agent_name)


def _turns(events: Sequence[Event]) -> list[Event]:
    return [event for event in events if event.event_type not in (EventType.TOOL_CALL, EventType.TOOL_RESULT)]


def _most_active(events: Sequence[Event]) -> str:
    """The agent that wrote the most, leaving out the prompts."""
    written: Counter[str] = Counter()
    for event in _turns(events):
        if event.agent_name not in PROMPTERS:
            written[event.agent_name] += len(str(event.output))
    return max(written, key=written.__getitem__, default=events[0].agent_name)
