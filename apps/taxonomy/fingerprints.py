"""What two runs must share to be the same problem. A wrong merge is worse than a duplicate."""

import re
import zlib
from collections.abc import Sequence

from apps.core.text import as_text
from apps.core.types import Json
from apps.incidents.roles import INSTRUCTIONS, USERS
from apps.incidents.shapes import Event, Trajectory
from apps.redaction.placeholders import PLACEHOLDER
from apps.retrieval.features import behaviour, error_lines, words

# A failure this near the end is what ended the run.
LAST_STEPS = 2

# A typed exception with a message says where it comes from. "Error: not found" could be anything.
EXCEPTION = re.compile(r"[A-Z]\w+(?:Error|Exception): \S")
WORD = re.compile(r"[^\W\d_]{2}")
# Other numbers in an error vary from run to run. These say which error it is.
STATUS = re.compile(r"\b(?:status|code|errno|http(?:error)?)\W{1,3}(\d{1,3})\b", re.IGNORECASE)
VALUE = re.compile(r"[\w.-]+")
MAX_VALUES = 200
NUMBER = re.compile(r"\d+")


def outline(trajectory: Trajectory) -> Json:
    """How it went wrong, whatever it was about: what it changed, and the error that it ended in."""
    changed = [call.tool for call in _changes(trajectory)]
    ending = _last_error(trajectory.events)
    return [trajectory.framework, changed, ending and _signature(ending[1])]


def fingerprint(trajectory: Trajectory) -> Json:
    """The same exception from the same place, in any task; or the same outline on the same request. Else None."""
    events, ending = trajectory.events, _last_error(trajectory.events)
    if ending and _says_enough(ending[1]):
        last_tool = [call.tool for call in behaviour.tool_calls(events)[-1:]]
        return [trajectory.framework, ending[0], last_tool, _signature(ending[1])]
    _, changed, error = shape = outline(trajectory)
    if not (trajectory.goal and (changed or error)):  # two wrong answers to one question need not be wrong alike
        return None
    # Some applications give every run the same goal and greeting, so the user's first words count too.
    spoken = sorted(_spoken(events), key=lambda event: event.agent_name.lower() not in USERS)
    opening = next((as_text(event.input or event.output) for event in spoken), "")
    return [
        shape,
        *(" ".join(NUMBER.sub("0", PLACEHOLDER.sub("0", t)).casefold().split()) for t in (trajectory.goal, opening)),
    ]


def only_answers(trajectory: Trajectory) -> bool:
    """Whether it changed nothing and ended in no error, so that its answer is all that shows how it failed."""
    return not (_changes(trajectory) or _last_error(trajectory.events))


def changed_values(trajectory: Trajectory) -> list[int]:
    """Hashes of what it passed to the tools that changed something, or of the words of its answer if that is all."""
    passed = [
        f"{call.tool} {word}"
        for call in _changes(trajectory)
        for word in VALUE.findall(PLACEHOLDER.sub("", call.arguments))
    ]
    if only_answers(trajectory):
        said = [event for event in _spoken(trajectory.events) if event.agent_name.lower() not in USERS]
        answer = as_text(said[-1].output or said[-1].input) if said else ""
        passed = [form for token in words.tokens(answer) for form in words.whole_forms(token)]
    return sorted({zlib.crc32(value.encode()) >> 1 for value in passed})[:MAX_VALUES]


def overlap(one: Sequence[int], other: Sequence[int]) -> float:
    return len({*one} & {*other}) / len({*one, *other}) if one or other else 1


def _signature(error: str) -> str:
    return " ".join([error_lines.signatures(error)[1], *STATUS.findall(error)])


def _says_enough(error: str) -> bool:
    """Of "AssertionError: 3 != 7", nothing is left without its numbers, and any task can end so."""
    return bool(EXCEPTION.match(error) and WORD.search(_signature(error).partition(":")[2]))


def _spoken(events: Sequence[Event]) -> list[Event]:
    return [e for e in events if (e.input or e.output) and e.agent_name.lower() not in INSTRUCTIONS]


def _changes(trajectory: Trajectory) -> list[behaviour.Call]:
    return [call for call in behaviour.tool_calls(trajectory.events) if not call.failed and not call.only_reads]


def _last_error(events: Sequence[Event]) -> tuple[str, str] | None:
    """Its agent and its line."""
    for event in reversed(events[-LAST_STEPS:]):
        if lines := error_lines.in_text(event.error or as_text(event.output)) or error_lines.in_error(
            event.error or ""
        ):
            return event.agent_name, lines[-1]
    return None
