"""Gemini CLI's saved sessions, as one document or as a log of changes, its checkpoints and its error reports."""

import re
from collections.abc import Iterator, Sequence

from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.ingest.formats import acts, loose, messages, parts, sessions, tool_errors
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.format import DocumentFormat, LinesFormat
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.reading import Reading, Record
from apps.ingest.formats.transcript import Transcript

NAME = "Gemini CLI"

ROLES = {"user": "user", "gemini": "assistant", "model": "assistant"}
LIST_KEYS = ("messages", "clientHistory", "history", "context")

SETUP = re.compile(r"(?:<session_context>\s*)?This is the Gemini CLI\. We are setting up")
# What the program says in the name of the user or the model.
INJECTED = re.compile(
    rf"{SETUP.pattern}|<(?:session_context|hook_context|state_snapshot)>|System: |Here is (?:the user's editor context"
    r"|a summary of changes in the user's editor)|Got it\. Thanks for the (?:additional )?context!\Z"
)
ATTACHED = "--- Content from referenced files ---"
FAILED_EDIT = re.compile(r"Failed to edit[,.]")
# A command that fails is a call that succeeded, and only the end of its output tells.
SHELL_ENDING = re.compile(
    r"^Exit Code: (\S+)(?:\n(?:Signal|Background PIDs|Process Group PGID): .*){0,3}\Z", re.MULTILINE
)


def is_document(value: Json) -> bool:
    own = listed(first(value, *LIST_KEYS))
    is_marked = own and value.keys() & {"projectHash", "clientHistory", "authType"}
    return bool(is_marked) or any(map(_is_own_message, own[:10]))


def is_line(value: Json) -> bool:
    is_header = label(value, "projectHash") and label(value, "sessionId") and not is_document(value)
    return bool(is_header) or _is_own_message(value)


def _is_own_message(value: Json) -> bool:
    opening = label(next(iter(listed(first(value, "parts"))), None), "text")
    return (label(value, "type") == "gemini" and "content" in value) or bool(opening and SETUP.match(opening))


def read_document(document: JsonObject, name: str, reading: Reading) -> None:
    history = listed(first(document, *LIST_KEYS))
    if "context" in document and not all(label(turn, "role") for turn in history[-1:]):
        history = [*history[:-1], {"role": "user", "parts": history[-1]}]  # a report ends on the request's bare parts
    own = [Record(f"{name}, message {n}", message) for n, message in enumerate(history)]
    read_lines([Record(name, loose.without(document, *LIST_KEYS)), *own], name, reading)


def read_lines(records: Sequence[Record], name: str, reading: Reading) -> None:
    about, log = _replayed(sessions.objects(records, reading))
    transcript, model = Transcript(), None
    told: set[tuple[Kind, str | None, str]] = set()
    for message, is_copy in log:
        when = loose.moment(message.get("timestamp"))
        if message.get("type") == "error":
            sessions.add_error(transcript, parts.plain(message.get("content")), timestamp=when)
            continue
        for act in _acts(message):
            if _is_news(act, is_copy, told):
                transcript.add(act, timestamp=when)
        model, used = label(message, "model") or model, message.get("tokens")
        transcript.spend(sessions.total(used, "input", "tool"), sessions.total(used, "output", "thoughts"))
    if error := about.get("error"):  # a report of the request that failed
        sessions.add_error(transcript, error)
    transcript.finish(
        name,
        reading,
        source=[
            message | {"toolCalls": [first(call, "result") for call in listed(message.get("toolCalls"))]}
            for message, _ in log  # a call also holds its tool's description, and its result once more for the screen
        ],
        trace_id=label(about, "sessionId"),
        framework="gemini-cli",
        model=model,
        metadata=loose.without({key: about.get(key) for key in ("kind", "summary")}),
    )


def _replayed(lines: list[JsonObject]) -> tuple[JsonObject, list[tuple[JsonObject, bool]]]:
    """The header, and each message in its last state, with whether it is from a copy of the whole history.

    Such copies, patches and rewinds change what the model sees next, and not what has happened.
    """
    about: JsonObject = {}
    log: dict[str | int, tuple[JsonObject, bool]] = {}
    for number, line in enumerate(lines):
        if "$rewindTo" in line:
            log[number] = {"type": "info", "content": sessions.REWOUND}, False
        elif label(line, "type", "role"):
            log[label(line, "id") or number] = line, False
        else:
            about |= (changes := mapping(line.get("$set")) or line)
            for message in map(mapping, listed(changes.get("messages"))):
                log.setdefault(label(message, "id") or number, (message, True))
    return about, list(log.values())


def _is_news(act: Act, is_copy: bool, told: set[tuple[Kind, str | None, str]]) -> bool:
    """A result is kept with its call, and again, perhaps shortened, as the user's next turn."""
    key = act.kind, act.call_id, "" if act.kind is Kind.RESULT else as_text(act.content).strip()
    if key in told and (is_copy or (act.kind is Kind.RESULT and act.call_id)):
        return False
    if act.kind is Kind.CALL:
        told.discard((Kind.RESULT, act.call_id, ""))  # a model may use an id again
    told |= {key, (Kind.SAY, None, (act.preface or "").strip())}
    return True


def _acts(message: JsonObject) -> Iterator[Act]:
    role = ROLES.get(label(message, "type", "role") or "", "system")
    for thought in listed(message.get("thoughts")):
        if text := "\n".join(filter(None, [label(thought, "subject"), label(thought, "description")])):
            yield Act(Kind.THINK, role, text)
    own: list[Json] = []
    added, calls = [], [mapping(call) for call in listed(message.get("toolCalls"))]
    is_attached = False
    for part in listed(first(message, "content", "parts")):
        text = (part.strip() if isinstance(part, str) else label(part, "text")) or ""
        is_attached |= role == "user" and ATTACHED in text
        if answer := mapping(first(part, "functionResponse")):
            yield _result(answer, answer)
        elif is_attached and isinstance(part, str):  # older versions join the parts
            typed, marker, files = part.partition(ATTACHED)
            own.append(typed.strip())
            added.append(marker + files)
        elif is_attached or INJECTED.match(text) or (role == "user" and first(part, "inlineData", "fileData")):
            added.append(part)
        elif not (calls and first(part, "functionCall")):
            own.append(part)
    own += [{"functionCall": {key: call.get(key) for key in ("id", "name", "args")}} for call in calls]
    for speaker, said in ((role, own), ("system", added)):
        yield from messages.acts_of({"role": speaker, "parts": said}) if any(said) else ()
    yield from _results(calls)


def _results(calls: list[JsonObject]) -> Iterator[Act]:
    for call in calls:
        if call.get("result") or call.get("status") in ("success", "error", "cancelled"):
            answers = [mapping(first(part, "functionResponse")) for part in listed(call.get("result"))]
            answer = next((a for a in answers if a and a.get("id") in (call.get("id"), None)), None)
            yield _result(answer or {"response": parts.plain(first(call, "result", "resultDisplay"))}, call)


def _result(answer: JsonObject, call: JsonObject) -> Act:
    response = answer.get("response")
    output, error = first(response, "output", "content"), first(response, "error")
    if not (isinstance(response, dict) and response.keys() <= {"output", "content", "error"}):
        output = response
    output, exited_badly = parts.plain(output), None
    if isinstance(output, str):
        output = output.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
        if call.get("name") == "run_shell_command" and (ending := SHELL_ENDING.search(output[-500:])):
            exited_badly = tool_errors.exit_failed(ending[1])
    failed = bool(error or exited_badly or call.get("status") in ("error", "cancelled"))
    # A checkpoint has no statuses, and older versions give an error as the output.
    says = False if "status" in call or exited_badly is False else bool(FAILED_EDIT.match(as_text(output))) or None
    content = acts.with_error(output, error) or (label(call, "status") if failed else output)
    return acts.result(content, tool=label(call, "name"), call_id=label(call, "id"), flagged=failed or says)


KEYS = ("sessionId", "projectHash", "startTime", "lastUpdated")
FORMATS = [
    DocumentFormat(name=NAME, keys=KEYS, recognises=is_document, read=read_document),
    LinesFormat(name=NAME, keys=KEYS, recognises=is_line, read=read_lines),
]
