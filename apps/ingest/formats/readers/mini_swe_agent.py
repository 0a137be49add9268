"""mini-swe-agent's `.traj.json`. Commands are tool calls or fenced text, and then the user's turns are their output."""

import re
from collections.abc import Sequence

from apps.core.errors import Invalid
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import acts, loose, messages, tasks, tokens, tool_errors
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.format import DocumentFormat, LinesFormat
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.readers import chat
from apps.ingest.formats.reading import Reading, Record
from apps.ingest.formats.transcript import Call, Transcript

NAME = "mini-swe-agent"
SUBMITTED = "Submitted"

# Version 2's, then version 1's. An open block ends with the text, so that it is scanned once.
COMMANDS = (
    re.compile(
        r"(?:```mswea_bash_command[ \t\r]*\n|<mswea_bash_command>)(.*?)(?:\n```|</mswea_bash_command>|\Z)", re.S
    ),
    re.compile(r"(?:```bash[ \t\r]*\n|<bash_code>)(.*?)(?:\n```|</bash_code>|\Z)", re.S),
)
# Its templates can be changed, and the earliest gave the command first and each value a line of its own.
RETURN_CODE = re.compile(r"(?:<args>\n[^\n]*+\n</args>\n)?<returncode>\n?(-?[0-9]{1,10})\n?</returncode>")
# Version 1 tells these from a command's output only by their words.
NOT_FINISHED = ("The last command <command>", "Command not executed.")
FROM_THE_USER = ("Interrupted by user:", "The user added a new task:")


def recognises(document: Json) -> bool:
    if (label(document, "trajectory_format") or "").startswith(NAME):
        return True
    return any(map(is_output, listed(first(document, "messages")))) and "epoch" not in document  # Inspect can run it


def is_output(message: Json) -> bool:
    if label(message, "role") not in ("user", "tool"):
        return False
    return bool(RETURN_CODE.match(_text(message))) or mapping(message.get("extra")).keys() >= {
        "raw_output",
        "returncode",
    }


def read_messages(records: Sequence[Record], name: str, reading: Reading) -> None:
    read({"messages": [record.value for record in records]}, name, reading)


def read(document: JsonObject, name: str, reading: Reading) -> None:
    turns, info = listed(document.get("messages")), mapping(document.get("info"))
    if not all(isinstance(turn, dict) for turn in turns):
        raise Invalid(f"{name}: messages must be a list of objects.")
    if turns and turns[-1].get("role") == "exit":
        info = info | mapping(turns.pop().get("extra"))
    elif turns and turns[-1].get("role") == "user" and _text(turns[-1]) == info.get("submission"):
        turns.pop()  # version 1 ends on its result
    transcript, config = Transcript(), info.get("config")
    waiting: list[Call] = []
    for turn in turns:
        waiting = _add(transcript, turn, waiting)
    _add_end(transcript, info, waiting)
    transcript.spend(cost=first(info.get("model_stats"), "instance_cost"))
    transcript.finish(
        name,
        reading,
        source=[turn | {"extra": loose.without(mapping(turn.get("extra")), "raw_output")} for turn in turns],
        passed=chat.pass_mark(info | document, *chat.PASSED_KEYS),
        goal=tasks.within(transcript.first_request or "", first(first(config, "agent"), "instance_template")),
        task_id=label(document, "instance_id"),
        framework=NAME,
        model=label(first(config, "model"), "model_name"),
        metadata=loose.without({key: info.get(key) for key in ("exit_status", "mini_version")}),
    )


def _text(turn: JsonObject) -> str:
    return as_text(messages.plain(first(turn, "content", "output")))


def _add(transcript: Transcript, turn: JsonObject, waiting: list[Call]) -> list[Call]:
    """Takes and returns the latest calls that have no result yet."""
    extra, text, role = mapping(turn.get("extra")), _text(turn), label(turn, "role")
    when = loose.moment(extra.get("timestamp") or turn.get("timestamp"))
    interruption, call_id = label(extra, "interrupt_type"), label(turn, "tool_call_id", "call_id")
    transcript.spend(*tokens.counts(tokens.usage_in(extra.get("response") or turn))[:2])
    if role == "assistant" or extra.get("actions") or turn.get("object") == "response":
        said = messages.acts_of(turn) if role else messages.within(turn.get("output"))
        return _add_reply(transcript, _with_command(said, extra), timestamp=when)
    if call_id or is_output(turn) or (waiting and not interruption and not text.startswith(FROM_THE_USER)):
        result = _result(text, extra, call_id)
        call = transcript.call_for(result) if call_id else next(iter(waiting), None)
        transcript.answer(call, result, timestamp=when)
        return waiting if call_id else waiting[1:]
    if interruption == "FormatError":  # the reply that was turned down is kept only here
        reply = messages.within(extra.get("response")) or messages.conversation(
            extra.get("model_response"), "assistant"
        )
        _add_reply(transcript, reply)
    has_replied = any(step["agent_name"] == "assistant" for step in transcript.events[-1:])
    is_typed = role != "user" or interruption or text.startswith(FROM_THE_USER) or not has_replied
    if interruption == "FormatError" or not is_typed:
        transcript.step("system", EventType.ERROR, error=text, timestamp=when)
    else:
        transcript.add(Act(Kind.SAY, role or "user", text), timestamp=when)
    return []


def _add_reply(transcript: Transcript, reply: list[Act], **fields: Json) -> list[Call]:
    calls = []
    for act in reply:
        if act.kind is Kind.CALL:
            calls.append(transcript.call(act, None, **fields))
        else:
            transcript.add(act, **fields)
    return calls


def _with_command(reply: list[Act], extra: JsonObject) -> list[Act]:
    """A text with no command, or with several, is not run."""
    if not reply or any(act.kind is Kind.CALL for act in reply):
        return reply
    text = as_text(reply[-1].content)
    pattern = next((pattern for pattern in COMMANDS if pattern.search(text)), COMMANDS[0])
    commands = [as_text(first(action, "command")) for action in listed(extra.get("actions"))] or pattern.findall(text)
    if len(commands) != 1:
        return reply
    said = pattern.sub("", text, count=1).strip() or None
    return [*reply[:-1], Act(Kind.CALL, reply[-1].role, {"command": commands[0].strip()}, tool="bash", preface=said)]


def _result(text: str, extra: JsonObject, call_id: str | None) -> Act:
    fields, tagged = mapping(text), RETURN_CODE.match(text)
    failed = tool_errors.exit_failed(extra.get("returncode", tagged[1] if tagged else fields.get("returncode")))
    if "returncode" in fields:  # its default template for tool calls writes JSON
        parts = [
            as_text(fields.get(key)) for key in ("output", "output_head", "warning", "output_tail", "exception_info")
        ]
        text = "\n".join(filter(None, [f"Exit code {fields['returncode']}" if failed else "", *parts]))
    return acts.result(text, tool="bash", call_id=call_id, flagged=text.startswith(NOT_FINISHED) or failed)


def _add_end(transcript: Transcript, info: JsonObject, waiting: list[Call]) -> None:
    status, submission = label(info, "exit_status"), as_text(info.get("submission"))
    if status == SUBMITTED:
        call = next((call for call in reversed(waiting) if not call.answered), None)
        transcript.answer(call, acts.result(submission, tool="bash", flagged=False))
    elif status:
        cause = label(info, "exception_str") or submission
        trace = loose.without({"traceback": info.get("traceback")})
        transcript.step("system", EventType.ERROR, error=f"{status}: {cause}" if cause else status, metadata=trace)


KEYS = ("trajectory_format", "messages", "info", "mini_version")
FORMATS = [
    DocumentFormat(name=NAME, keys=KEYS, recognises=recognises, read=read),
    LinesFormat(name=NAME, keys=KEYS, recognises=is_output, read=read_messages),
]
