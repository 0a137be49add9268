"""The hub's reading of the errors in a run that nobody has judged. It files incidents, so in doubt it says nothing."""

import re
from collections.abc import Iterator

from apps.detection.outline import Call, Outline, Turn, kept_positions, outline, quote, text_of
from apps.incidents.shapes import EventType, Trajectory
from apps.retrieval.features.error_lines import STACK_FRAME
from apps.retrieval.features.words import IDENTIFIER_PART
from apps.runs.shapes import Reason

MESSAGE_CHARACTERS = 2000

OUT_OF_TURNS = re.compile(
    r"max(?:imum)?.?(?:number of )?(?:turns|rounds|steps|iterations)|(?:recursion|iteration|turn|step).limit",
    re.IGNORECASE,
)
# The call was sound, and the other side failed.
OUTAGE = re.compile(
    r"timed? ?out|connection (?:error|refused|reset)|service unavailable|rate.?limit|too many requests|bad gateway"
    r"|internal server error",
    re.IGNORECASE,
)
# To a look-up this is an answer.
NOT_FOUND = re.compile(r"not found|no such|does not exist|no (?:results?|match)", re.IGNORECASE)
ADMITS = re.compile(
    r"\b(?:sorry|apolog|unfortunately|unable|cannot|not\b|no\b|fail|error|issue|problem|trouble|however)|n['’]t\b",
    re.IGNORECASE,
)
EXCEPTION = re.compile(r"[\w.]{1,200}(?:Error|Exception|Exceeded)\b")
# Of a command that only exited with a code, as `grep` does when nothing matches.
EXIT_NOTICE = re.compile(r"</?\w{1,20}>|(?:exit|return) ?(?:code|status)|error|[\W\d]", re.IGNORECASE)


def unrecovered(trajectory: Trajectory) -> Reason | None:
    """Why the run failed: it crashed, ran out of turns, or never got past a failed call."""
    events = trajectory.events
    if (last := events[-1]).event_type == EventType.ERROR:
        return _crash(len(events) - 1, text_of(last.error or last.output, MESSAGE_CHARACTERS))
    if not any(events[n].error or events[n].event_type == EventType.ERROR for n in kept_positions(events)):
        return None
    return in_outline(outline(trajectory))


def in_outline(run: Outline) -> Reason | None:
    acted = max((step.position for steps in (run.calls, run.replies) for step in steps[-1:]), default=-1)
    asked = run.requests[-1].position if run.requests else -1
    for crash in reversed(run.crashes):
        if crash.position > acted or (crash.position > asked and OUT_OF_TURNS.search(crash.text)):
            return _crash(crash.position, crash.text)
    for call in open_failures(run):
        if _is_fatal(call, run, asked):
            text = f"{call.tool} failed with {quote(message(call.result))}, and the agent never got past it."
            return Reason(position=call.result_position, text=text)
    return None


def open_failures(run: Outline) -> Iterator[Call]:
    """The failed calls that no later call made good, the latest first."""
    later: list[Call] = []
    for call in reversed(run.calls):
        if call.succeeded:
            later.append(call)
        elif call.failed and not any(_makes_good(other, call) for other in later):
            yield call


def reply_to(call: Call, run: Outline) -> Turn | None:
    return next((reply for reply in run.replies if reply.position > (call.result_position or call.position)), None)


def message(error: str) -> str:
    """The line that says most: a traceback's exception, or else the first."""
    lines = [line for line in error.replace("\\n", "\n").splitlines() if line and not STACK_FRAME.match(line)]
    raised = next((line for line in reversed(lines) if EXCEPTION.match(line)), None)
    return raised or next((line for line in lines if EXIT_NOTICE.sub("", line[:200])), error.strip() or "no message")


def _crash(position: int, error: str) -> Reason:
    what = "ran out of turns" if OUT_OF_TURNS.search(error) else "ended in an error"
    return Reason(position=position, text=f"The run {what}: {quote(message(error))}.")


def _makes_good(later: Call, failed: Call) -> bool:
    if failed.only_reads or failed.is_workbench:  # a probe, which the agent worked past
        return True
    if later.tool == failed.tool:
        # After an outage there is nothing to correct, so a call with wholly other values has another purpose.
        return not (failed.arguments and OUTAGE.search(failed.result)) or _share_a_value(later, failed)
    if later.only_reads:
        return False
    return later.is_workbench or bool(_name_parts(later.tool) & _name_parts(failed.tool))


def _is_fatal(call: Call, run: Outline, last_request: int) -> bool:
    reply = reply_to(call, run)
    admitted = reply is not None and bool(ADMITS.search(reply.text))
    if last_request > call.position and (admitted or call.only_reads or call.is_workbench):
        return False  # the user was told, and the talk went on
    if call.is_workbench:
        return not admitted and bool(EXIT_NOTICE.sub("", call.result[:MESSAGE_CHARACTERS]))
    return not (call.only_reads and admitted and NOT_FOUND.search(call.result))


def _share_a_value(one: Call, other: Call) -> bool:
    return not set(one.arguments).isdisjoint(other.arguments)


def _name_parts(tool: str) -> set[str]:
    return {part.lower() for part in IDENTIFIER_PART.findall(tool.rpartition("__")[2]) if len(part) > 2}
