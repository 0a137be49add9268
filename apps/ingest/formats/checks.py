"""Signs that a run was misread, whatever its format. Each compares the steps with what they were read from."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ahocorasick_rs import AhoCorasick

from apps.core.errors import Invalid
from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json
from apps.incidents.shapes import Event, EventType, Trajectory
from apps.ingest.formats import loose

MOSTLY_EMPTY = "Most steps of a run are empty. Check that the file holds the messages, and not only their outline."
TEXT_LOST = "Much of a run's text is in no step. The file may be in a format, or a version, that the hub does not know."
NO_RESULTS = "Most tool calls of a run have no result. The file may lack them, or hold them in a form that is not read."
RAW_JSON = "Some messages of a run are in a form that the hub does not know, and were kept as raw JSON."

# A few words in a row. They survive quoting, and ids, paths and base64 have none.
PHRASE = re.compile(r"\b[^\W\d_]{2,20}(?: [^\W\d_]{1,20}){3}\b|[\u3040-\u9fff\uac00-\ud7af]{8}")
PHRASES_SOUGHT = 400
FEWEST_LOST_PHRASES = 5  # a title and a summary make a few

# What a run was offered is no part of what it did.
OFFERS = frozenset({"tools", "functions", "tool_definitions", "toolConfig", "response_format"})

MESSAGE_KEYS = frozenset({"role", "parts", "tool_calls", "toolCalls", "function_call", "functionCall", "messages"})
# A model may be asked to answer in JSON, so it takes one of each of these.
KIND_KEYS = frozenset({"type", "kind", "event", "source", "author"})
BODY_KEYS = frozenset({"content", "text", "payload", "data", "message"})

MARKERS = (EventType.RUN_START, EventType.RUN_END, EventType.HANDOFF)
ANSWERS = (EventType.TOOL_RESULT, EventType.OBSERVATION, EventType.ERROR, EventType.HANDOFF)


def doubts(run: Trajectory, source: Json, name: str) -> list[str]:
    """Warnings for the sender. A run that has lost all of its text is refused."""
    steps = [step for step in run.events if step.event_type not in MARKERS]
    empty, lost = sum(map(_is_empty, steps)), _loses_text(run, source)
    if lost and empty == len(steps):
        raise Invalid(f"{name} holds text, but none of it could be read into steps, so nothing of it was kept.")
    signs = {
        MOSTLY_EMPTY: 2 * empty > len(steps),
        TEXT_LOST: lost,
        NO_RESULTS: _lacks_results(run.events),
        RAW_JSON: any(map(_is_raw_message, steps)),
    }
    return [warning for warning, is_seen in signs.items() if is_seen]


def _is_empty(step: Event) -> bool:
    return all(value in loose.EMPTY for value in (step.input, step.output, step.error, step.artifacts))


def _loses_text(run: Trajectory, source: Json) -> bool:
    """A phrase counts once, so a history that the file repeats weighs no more than its last copy."""
    phrases = list(dict.fromkeys(found for text in dict.fromkeys(_strings(source)) for found in PHRASE.findall(text)))
    if len(phrases) < FEWEST_LOST_PHRASES:
        return False
    sought = phrases[:: 1 + len(phrases) // PHRASES_SOUGHT]
    said = "\n".join(_strings([run.goal, *([step.input, step.output, step.error] for step in run.events)], skip=()))
    found = {number for number, _, _ in AhoCorasick(sought).find_matches_as_indexes(said, overlapping=True)}
    lost = len(sought) - len(found)
    return lost >= FEWEST_LOST_PHRASES and lost > len(found)


def _strings(value: Json, skip: frozenset[str] | tuple[()] = OFFERS) -> Iterator[str]:
    waiting = [value]
    while waiting:
        value = embedded(waiting.pop())
        if isinstance(value, str):
            yield value
        elif isinstance(value, list):
            waiting += value
        elif isinstance(value, dict):
            waiting += (item for key, item in value.items() if key not in skip)


def _lacks_results(steps: Sequence[Event]) -> bool:
    """Calls that were made together may share one result, and a run may end on a call."""
    parents = {step.parent_event_id for step in steps if step.event_type in ANSWERS} - {None}
    rounds, is_answered = [], False
    for step, following in pairwise(steps):
        if step.event_type is EventType.TOOL_CALL:
            is_answered |= step.event_id in parents or following.event_type in ANSWERS or _holds_its_result(step)
            if following.event_type is not EventType.TOOL_CALL:
                rounds.append(is_answered)
                is_answered = False
    return 2 * sum(rounds) < len(rounds)


def _holds_its_result(call: Event) -> bool:
    """AgentDebugX allows that. In a call that a reader made, the output is what the speaker said along with it."""
    is_a_readers = isinstance(call.input, dict) and call.input.keys() == {"tool", "arguments"}
    return bool(call.error or (as_text(call.output) and not is_a_readers))


def _is_raw_message(step: Event) -> bool:
    if step.event_type is not EventType.AGENT_STEP:
        return False
    keys = {key for item in loose.listed(embedded(step.output)) if isinstance(item, dict) for key in item}
    is_unknown_record = step.agent_name == "agent" and isinstance(step.output, dict) and "type" in keys
    return bool(is_unknown_record or keys & MESSAGE_KEYS or (keys & KIND_KEYS and keys & BODY_KEYS))
