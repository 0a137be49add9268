"""The hub's reading of the errors in a run that nobody has judged. It files incidents, so in doubt it says nothing."""

import re
from collections.abc import Iterator
from functools import lru_cache

from apps.detection.outline import Call, Outline, Turn, kept_positions, outline, quote, text_of
from apps.incidents.shapes import EventType, Trajectory
from apps.retrieval.features.error_lines import STACK_FRAME
from apps.retrieval.features.words import IDENTIFIER_PART
from apps.runs.outcomes import Reason

MESSAGE_CHARACTERS = 2000

OUT_OF_TURNS = re.compile(
    r"max(?:imum)?.?(?:number of )?(?:turns|rounds|steps|iterations)|(?:recursion|iteration|turn|step).limit"
    r"|request_limit|LimitsExceeded|turns.{0,8}exceeded|needs? more (?:steps|turns)",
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
    r"\b(?:sorry|apolog|unfortunately|unable|cannot|not\b|no\b|fail|error|issues?\b|problem|trouble|however"
    r"|unavailable|unsuccessful|declined|rejected|denied|timed out|tried|attempted|try again)|n['’]t\b",
    re.IGNORECASE,
)
# These have the words of an admission, and admit nothing.
COURTESY = re.compile(
    r"\b(?:(?:if|should) (?:you|there)\b[^.,;!?\n]*|(?:do not|don['’]t) hesitate|no (?:problem|worries))", re.IGNORECASE
)
CLAIMS_SUCCESS = re.compile(
    r"\b(?:success|done\b|complete|all set|(?:has|have) been \w|pass(?:es|ed)?\b"
    r"|i(?:['’]ve| have)? (?:\w+ed|sent|made|paid)\b)"
)
# A person would not allow the call.
DECLINED = re.compile(
    r"\buser (?:doesn['’]t want|(?:has )?(?:rejected|denied|declined|cancell?ed))|(?:ed|approved) by (?:the )?user",
    re.IGNORECASE,
)
WRAPPED = re.compile(r"""["'](?:error|message)["']: ?(?:"([^"{]{5,300})"|'([^'{]{5,300})')""")
COMPLAINT = re.compile("error|fail|fatal|invalid|denied", re.IGNORECASE)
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
        if crash.position > acted or (crash.position > asked and is_out_of_turns(crash.text)):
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
        elif (
            call.failed
            and not DECLINED.search(call.result, 0, 300)
            and not any(_makes_good(other, call) for other in later)
        ):
            yield call


def reply_to(call: Call, run: Outline) -> Turn | None:
    return next((reply for reply in run.replies if reply.position > (call.result_position or call.position)), None)


def claims_success(reply: Turn, failed: Call, run: Outline) -> bool:
    """After another call that changed something, the claim may be about that."""
    between = (call for call in run.calls if failed.position < call.position < reply.position)
    if any(call.succeeded and not call.only_reads for call in between):
        return False
    return sounds_like_success(reply.text[:MESSAGE_CHARACTERS])


def sounds_like_success(said: str) -> bool:
    said = COURTESY.sub("", said)
    return bool(CLAIMS_SUCCESS.search(said.lower())) and not ADMITS.search(said)


def message(error: str) -> str:
    """The line that says most: a traceback's exception, the message inside JSON, a complaint, or else the last."""
    lines = [line for line in error.replace("\\n", "\n").splitlines() if line and not STACK_FRAME.match(line)]
    if raised := next((line for line in reversed(lines) if EXCEPTION.match(line)), None):
        return raised.partition('", "')[0]
    if wrapped := WRAPPED.search(error):
        return wrapped[1] or wrapped[2]
    said = [line for line in lines if EXIT_NOTICE.sub("", line[:200])] or [error.strip() or "no message"]
    return next((line for line in said if COMPLAINT.search(line, 0, 200)), said[-1])


def is_out_of_turns(error: str) -> bool:
    """By its message, since a traceback may quote the line that sets the limit."""
    return bool(OUT_OF_TURNS.search(message(error)))


def _crash(position: int, error: str) -> Reason:
    what = "ran out of turns" if is_out_of_turns(error) else "ended in an error"
    return Reason(position=position, text=f"The run {what}: {quote(message(error))}.")


def _makes_good(later: Call, failed: Call) -> bool:
    if failed.is_workbench or later.is_workbench:
        return True
    if failed.only_reads:  # a probe, which the agent worked past
        return later.only_reads or bool(NOT_FOUND.search(failed.result[:MESSAGE_CHARACTERS]))
    if later.tool == failed.tool:
        # After an outage there is nothing to correct, so a call with wholly other values has another purpose.
        return not failed.arguments or _share_a_value(later, failed) or not _is_outage(failed)
    return not later.only_reads and bool(_name_parts(later.tool) & _name_parts(failed.tool))


def _is_fatal(call: Call, run: Outline, last_request: int) -> bool:
    reply, talk_went_on = reply_to(call, run), last_request > call.position
    if call.is_workbench:
        has_message = bool(EXIT_NOTICE.sub("", call.result[:MESSAGE_CHARACTERS]))
        return has_message and not talk_went_on and (reply is None or claims_success(reply, call, run))
    if call.only_reads:
        told = reply is not None and ADMITS.search(reply.text) and NOT_FOUND.search(call.result)
        return not talk_went_on and not told
    # A tool may rightly refuse, and then the user chooses something else.
    return not talk_went_on or _is_outage(call) or (reply is not None and claims_success(reply, call, run))


def _is_outage(call: Call) -> bool:
    return bool(OUTAGE.search(call.result[-MESSAGE_CHARACTERS:]))


def _share_a_value(one: Call, other: Call) -> bool:
    return not set(one.arguments).isdisjoint(other.arguments)


@lru_cache(maxsize=1000)
def _name_parts(tool: str) -> set[str]:
    return {part.lower() for part in IDENTIFIER_PART.findall(tool.rpartition("__")[2]) if len(part) > 2}
