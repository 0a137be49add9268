"""Claude Code: the transcripts under ~/.claude/projects, and the output of `--output-format stream-json`."""

import re
from collections.abc import Sequence

from apps.core.errors import Invalid
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import loose, messages
from apps.ingest.formats.format import LinesFormat
from apps.ingest.formats.loose import first, label
from apps.ingest.formats.reading import Reading, Record
from apps.ingest.formats.transcript import Transcript

SESSION_KEYS = ("sessionId", "session_id")
MAIN_AGENT = "assistant"

# What the program adds to the user's turns. A command's arguments are the user's own words.
NOT_TYPED = re.compile(
    r"<(command-(?:name|message)|local-command-\w+|bash-\w+|ide_\w+|system-reminder)>.*?(?:</\1>|\Z)|</?command-args>",
    re.DOTALL,
)


def is_line(value: Json) -> bool:
    return label(value, "type") in ("user", "assistant") and isinstance(value.get("message"), dict)


def read_lines(records: Sequence[Record], name: str, reading: Reading) -> None:
    """One file is one run, though a resumed session changes its id on the way."""
    transcript, seen, agent = Transcript(), set(), MAIN_AGENT
    about: JsonObject = {}
    for place, line in records:
        if not label(line, "type"):
            reading.refuse(Invalid(f"{place} is not a line of a Claude Code transcript."))
        elif (uuid := label(line, "uuid") or place) not in seen:  # resuming writes earlier lines again
            seen.add(uuid)
            about |= {key: line[key] for key in (*SESSION_KEYS, "version", "gitBranch") if line.get(key)}
            agent = _add(transcript, line, agent)
    requests = (as_text(event.get("output")) for event in transcript.events if event["agent_name"] == "user")
    transcript.finish(
        name,
        reading,
        source=[line.get("message") for _, line in records if isinstance(line, dict)],
        goal=next(filter(None, (NOT_TYPED.sub("", request).strip() for request in requests)), None),
        trace_id=label(about, *SESSION_KEYS),
        framework="claude-code",
        metadata=loose.without(about, *SESSION_KEYS),
    )


def _add(transcript: Transcript, line: JsonObject, last_agent: str) -> str:
    """Returns whose turn it is. Summaries, snapshots and other bookkeeping add no step."""
    when = loose.moment(line.get("timestamp"))
    if not (is_line(line) or messages.is_message(line.get("message"))):
        if line.get("level") == "error" or loose.flag(line.get("is_error")):
            error = first(line, "content", "error", "errors", "result", "subtype")
            transcript.step("system", EventType.ERROR, error=error, timestamp=when)
        return last_agent
    agent = "subagent" if line.get("isSidechain") or line.get("parent_tool_use_id") else MAIN_AGENT
    if agent != last_agent and transcript.events:
        transcript.hand_over(last_agent, agent, timestamp=when)
    for act in messages.acts_of(line["message"], str(line["type"])):
        if line.get("isApiErrorMessage"):
            transcript.step(agent, EventType.ERROR, error=act.content, timestamp=when)
            continue
        if act.role == "user" and (line.get("isMeta") or line.get("isCompactSummary")):
            act.role = "system"  # the program wrote it, so it is not the task
        elif act.role == "user" and agent != MAIN_AGENT and transcript.events:
            act.role, act.name = "assistant", MAIN_AGENT  # a subagent's user is the main agent
        transcript.add(act, agent, timestamp=when)
    return agent


KEYS = ("parentUuid", "sessionId", "isSidechain", "message")
FORMATS = [LinesFormat(name="Claude Code", keys=KEYS, recognises=is_line, read=read_lines)]
