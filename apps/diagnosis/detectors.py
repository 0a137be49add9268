"""The method `rules`. What it marks are symptoms: the guilty step usually lies before them."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from apps.core.text import as_text, one_line
from apps.diagnosis import steps
from apps.diagnosis.steps import Glance
from apps.incidents.drafts import Evidence
from apps.incidents.shapes import Event, EventType
from apps.retrieval.features.behaviour import LOOP_REPEATS

MAX_SYMPTOMS = 50
QUOTE_LENGTH = 200

# The first that matches an error line names its mode.
ERROR_MODES = {
    "system.llm_limit": r"context.(?:window|length)|max(?:imum)?.(?:tokens|context)|rate.?limit|too many requests"
    r"|quota|content.(?:filter|policy)",
    "planning.inefficient_plan": r"max(?:imum)?.(?:\w+ )?(?:turns|rounds|steps|iterations)|recursion.?limit",
    "action.format_error": r"jsondecode|(?:invalid|malformed) (?:json|xml|yaml)|(?:not|to) parse|parsing|syntaxerror",
    "action.invalid_action": r"(?:unknown|no such|invalid) (?:tool|function|action)|not a valid tool|command not found",
    "action.parameter_error": r"(?:missing|invalid|unexpected|unknown|required) (?:\w+ ){0,3}(?:argument|param|field)"
    r"|validationerror",
    "system.environment_error": r"timed? ?out|connection|unavailable|permission denied|forbidden|unauthori|no space",
    "system.tool_execution_error": r"",
}
_ERROR_MODES = {mode: re.compile(pattern, re.IGNORECASE) for mode, pattern in ERROR_MODES.items()}

GIVES_UP = re.compile(
    r"\bI(?: am|['’]m| was)? (?:unable to|not able to|can ?not|can['’]t|could ?not|couldn['’]t|give up)\b.*"
)
CUT_OFF = ("length", "max_tokens", "max_output_tokens")


def symptoms(events: Sequence[Event]) -> list[Evidence]:
    """In the order of the steps. Of very many, the first and the last are kept."""
    seen = steps.glances(events)
    found = [symptom for detect in (_errors, _malformed_calls, _loops, _early_stop) for symptom in detect(seen)]
    found.sort(key=lambda symptom: symptom.position or 0)
    return found if len(found) <= MAX_SYMPTOMS else found[: MAX_SYMPTOMS // 2] + found[-MAX_SYMPTOMS // 2 :]


def _errors(seen: Sequence[Glance]) -> Iterator[Evidence]:
    for position, step in enumerate(seen):
        if step.errors:
            line = step.errors[-1]
            yield _symptom(position, line, next(mode for mode, pattern in _ERROR_MODES.items() if pattern.search(line)))
        elif step.event.metadata.get("finish_reason") in CUT_OFF:
            yield _symptom(position, step.text[-QUOTE_LENGTH:], "system.llm_limit")


def _malformed_calls(seen: Sequence[Glance]) -> Iterator[Evidence]:
    for position, step in enumerate(seen):
        sent = step.event.input
        arguments = sent.get("arguments") if isinstance(sent, dict) else None
        if step.event.event_type == EventType.TOOL_CALL and isinstance(arguments, str) and arguments.startswith("{"):
            try:
                json.loads(arguments)
            except (ValueError, RecursionError):
                yield _symptom(position, arguments, "action.format_error")


def _loops(seen: Sequence[Glance]) -> Iterator[Evidence]:
    repeats: Counter[tuple[str, str]] = Counter()
    for position in steps.decisions([step.event for step in seen]):
        event = seen[position].event
        said = as_text(event.input) if event.event_type == EventType.TOOL_CALL else event.text
        # A few words, such as whose turn it is, repeat in a healthy run.
        if event.event_type == EventType.TOOL_CALL or (len(said.split()) > 4 and event.event_type != EventType.HANDOFF):
            repeats[event.agent_name, said] += 1
            if repeats[event.agent_name, said] == LOOP_REPEATS:
                yield _symptom(position, said, "planning.inefficient_plan")


def _early_stop(seen: Sequence[Glance]) -> Iterator[Evidence]:
    position = steps.decisions([step.event for step in seen])[-1]
    last = seen[position]
    if gave_up := GIVES_UP.search(last.text):
        yield _symptom(position, gave_up[0], "verification.premature_stop")
    elif (
        position == len(seen) - 1
        and not last.errors
        and (last.event.event_type == EventType.TOOL_CALL or not last.text)
    ):
        yield _symptom(position, last.text, "verification.premature_stop")


def _symptom(position: int, quote: str, mode: str) -> Evidence:
    return Evidence(position=position, quote=one_line(quote, QUOTE_LENGTH), failure_mode=mode)
