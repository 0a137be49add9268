"""Claude Code: the transcripts under ~/.claude/projects, and the output of `--output-format stream-json`.

Qwen Code's transcripts have the same lines, with Gemini's messages in them.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from apps.core.errors import Invalid
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import loose, messages, sessions, tokens
from apps.ingest.formats.acts import Act
from apps.ingest.formats.format import LinesFormat
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.reading import Reading, Record
from apps.ingest.formats.transcript import Transcript

SESSION_KEYS = ("sessionId", "session_id")
MAIN_AGENT = "assistant"

# What the program adds to the user's turns. A command's arguments are the user's own words.
NOT_TYPED = re.compile(
    r"<(command-(?:name|message)|local-command-\w+|bash-\w+|ide_\w+|system-reminder)>.*?(?:</\1>|\Z)|</?command-args>",
    re.DOTALL,
)
COMMAND = re.compile(r"<command-name>([^<]{1,100})</")
NOTICES = ("<task-notification>", "<local-command-", "[Request interrupted by user")
INJECTED_KEYS = ("isMeta", "isCompactSummary", "isSynthetic")


def is_line(value: Json) -> bool:
    return label(value, "type") in ("user", "assistant") and isinstance(value.get("message"), dict)


def is_qwens(value: Json) -> bool:
    return is_line(value) and "parts" in value["message"] and "parentUuid" in value


def is_claudes(value: Json) -> bool:
    return is_line(value) and not is_qwens(value)


def read_lines(records: Sequence[Record], name: str, reading: Reading) -> None:
    """One file is one run, though a resumed session changes its id on the way."""
    by_id: dict[str | int, JsonObject] = {}
    for number, (place, line) in enumerate(records):
        if not (kind := label(line, "type")):
            reading.refuse(Invalid(f"{place} is not a line of a Claude Code transcript."))
        elif not kind.startswith("api-request"):  # these hold the messages once more, as they were sent
            by_id.setdefault(label(line, "uuid") or number, line)  # resuming writes earlier lines again
    lines = list(_with_queued(list(by_id.values())))
    transcript, agent = Transcript(), MAIN_AGENT
    about: JsonObject = {}
    for line in lines:
        about |= {key: line[key] for key in (*SESSION_KEYS, "version", "gitBranch") if line.get(key)}
        agent = _add(transcript, line, agent)
    _spend(transcript, lines)
    by_agent = sorted(lines, key=lambda line: not _is_aside(line))
    models = [label(line.get("message"), "model") or label(line, "model") for line in by_agent if is_line(line)]
    transcript.finish(
        name,
        reading,
        source=[line.get("message") for line in lines],
        goal=next(filter(None, map(_request, _typed(lines))), None),
        trace_id=label(about, *SESSION_KEYS),
        framework="qwen-code" if any(map(is_qwens, lines)) else "claude-code",
        model=next((model for model in reversed(models) if model not in (None, "<synthetic>")), None),
        metadata=loose.without(about, *SESSION_KEYS),
    )


def _with_queued(lines: list[JsonObject]) -> Iterator[JsonObject]:
    """What the user types while the agent works becomes a turn: where the model got it, or else where it was typed."""

    def opening(line: JsonObject) -> str:
        return _text(line).partition("\n")[0]

    # Several prompts may be sent as one. `popAll` takes them back into the input box.
    told = {
        text: number
        for number, line in enumerate(lines)
        if line["type"] in ("user", "attachment") or line.get("operation") == "popAll"
        for text in _text(line).split("\n")
    }
    for number, line in enumerate(lines):
        attachment = mapping(line.get("attachment"))
        if attachment.get("type") == "queued_command":
            is_meta = attachment.get("isMeta") or attachment.get("commandMode") == "task-notification"
            yield line | {"type": "user", "message": {"content": attachment.get("prompt")}, "isMeta": is_meta}
        elif line.get("operation") != "enqueue":
            yield line
        elif (text := opening(line)) and not text.startswith("/") and told.get(text, -1) < number:
            yield line | {"type": "user", "message": {"content": line.get("content")}}


def _text(line: JsonObject) -> str:
    body = first(line.get("message"), "content", "parts") or first(line.get("attachment"), "prompt")
    body = body or line.get("content")
    texts = (block if isinstance(block, str) else label(block, "text") for block in listed(body))
    return "\n".join(filter(None, texts)).strip()


def _typed(lines: list[JsonObject]) -> Iterator[str]:
    """A command that the program answers itself, such as `/model`, asks nothing of the agent."""
    turns = [line for line in lines if is_line(line) or line.get("subtype") == "local_command"]
    for line, following in pairwise([*turns, {}]):
        is_local = COMMAND.search(_text(line)) and _text(following).startswith("<local-command-std")
        if line["type"] == "user" and not (is_local or _is_injected(line)):
            yield _text(line)


def _request(text: str) -> str:
    typed, command = NOT_TYPED.sub("", text).strip(), COMMAND.search(text)
    return f"{command[1]} {typed}" if typed and command else typed


def _is_injected(line: JsonObject) -> bool:
    return any(map(line.get, INJECTED_KEYS)) or _text(line).startswith(NOTICES)


def _is_aside(line: JsonObject) -> bool:
    return bool(line.get("isSidechain") or line.get("parent_tool_use_id"))


def _add(transcript: Transcript, line: JsonObject, last_agent: str) -> str:
    """Returns whose turn it is. Summaries, snapshots and other bookkeeping add no step."""
    when = loose.moment(line.get("timestamp"))
    if not (is_line(line) or messages.is_message(line.get("message"))):
        hit_limit = line["type"] == "result" and as_text(line.get("subtype")).startswith("error")
        if line.get("level") == "error" or loose.flag(line.get("is_error")) or hit_limit:
            error = first(line, "content", "error", "errors", "result", "subtype")
            sessions.add_error(transcript, first(error, "error") or error, timestamp=when)  # without the headers
        return last_agent
    agent = "subagent" if _is_aside(line) else MAIN_AGENT
    if agent != last_agent and transcript.events:
        transcript.hand_over(last_agent, agent, timestamp=when)
    is_injected = _is_injected(line)
    for act in _acts(line["message"], str(line["type"])):
        if line.get("isApiErrorMessage") or line.get("is_api_error_message"):
            transcript.step(agent, EventType.ERROR, error=act.content, timestamp=when)
            continue
        if act.role == "user" and is_injected:
            act.role = "system"
        elif act.role == "user" and agent != MAIN_AGENT and transcript.events:
            act.role, act.name = "assistant", MAIN_AGENT  # a subagent's user is the main agent
        transcript.add(act, agent, timestamp=when)
    return agent


def _acts(message: JsonObject, role: str) -> list[Act]:
    """The editor's context and the program's reminders are blocks of their own in the user's turn."""
    blocks = listed(message.get("content")) if role == "user" else []
    added = [block for block in blocks if _is_context(block)]
    if not added:
        return messages.acts_of(message, role)
    own = [block for block in blocks if not _is_context(block)]
    typed = messages.acts_of(message | {"content": own}, role) if own else []
    return typed + messages.acts_of({"role": "system", "content": added})


def _is_context(block: Json) -> bool:
    text = label(block, "text") or ""
    return text.startswith(("<ide_", "<system-reminder>")) and not NOT_TYPED.sub("", text).strip()


def _spend(transcript: Transcript, lines: list[JsonObject]) -> None:
    """Each block of a reply repeats its usage. The program's own totals include subagents, but may be out of date."""
    replies = {
        label(line["message"], "id") or number: (*tokens.counts(usage)[:2], sessions.total(line, "costUSD"))
        for number, line in enumerate(lines)
        if (usage := tokens.usage_in(line.get("message")) or line.get("usageMetadata"))
        and isinstance(line.get("message"), dict)
    }
    totals = next((mapping(line["modelUsage"]) for line in reversed(lines) if "modelUsage" in line), {})
    sent = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
    by_model = [
        [sessions.total(used, *keys) for keys in (sent, ["outputTokens"], ["costUSD"])] for used in totals.values()
    ]
    spent = [max(sum(row[n] for row in rows) for rows in (replies.values(), by_model)) for n in range(3)]
    cost = max(sessions.total(line, "total_cost_usd") for line in lines)
    transcript.spend(spent[0], spent[1], max(spent[2], cost))


KEYS = ("parentUuid", "sessionId", "isSidechain", "message")
FORMATS = [
    LinesFormat(name="Claude Code", keys=KEYS, recognises=is_claudes, read=read_lines),
    LinesFormat(
        name="Qwen Code", keys=("parentUuid", "usageMetadata", "systemPayload"), recognises=is_qwens, read=read_lines
    ),
]
