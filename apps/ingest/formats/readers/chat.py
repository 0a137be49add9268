"""Lists of chat messages, bare or inside an object: OpenAI's, Anthropic's and the like."""

from collections.abc import Sequence

from apps.core.errors import Invalid
from apps.core.json_text import embedded
from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import loose, messages, parts, tokens
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.format import DocumentFormat, LinesFormat
from apps.ingest.formats.loose import first, label
from apps.ingest.formats.reading import Reading, Record
from apps.ingest.formats.transcript import Transcript

NAME = "Chat messages"

LIST_KEYS = (
    *("messages", "traj", "history", "trajectory", "conversation", "conversations", "contents", "items"),
    *("input", "output"),
)
REQUEST_KEYS = ("request", "body")
CONVERSATION_KEYS = ("conversation_id", "conversationId", "session_id", "sessionId", "thread_id", "threadId")
REPLY_KEYS = ("output", "choices", "response", "completion")
PASSED_KEYS = ("passed", "success", "resolved", "is_correct")
GOAL_KEYS = ("goal", "task", "question", "instruction")
EXPECTED_KEYS = ("expected", "expected_output", "ground_truth", "true_answer", "reference")
ERROR_KEYS = ("error", "exception", "traceback")
TIME_KEYS = ("timestamp", "created_at")
MODEL_KEYS = ("model", "model_name", "modelId", "model_id", "modelVersion", "model_version")
TOOL_DEFINITIONS = ("tools", "functions")


def recognises(document: Json) -> bool:
    return _list_key(_with_request(document)) is not None


def read(document: JsonObject, name: str, reading: Reading) -> None:
    document = _with_request(document)
    key = _list_key(document) or ""
    transcript = Transcript()
    for act in messages.prompt_of(document):
        transcript.add(act)
    if key != "input" and isinstance(request := document.get("input"), str):
        transcript.add(Act(Kind.SAY, "user", request))
    add_messages(transcript, document, key, name, reading)
    replies = [other for other in REPLY_KEYS if other != key and _add_reply(transcript, document.get(other))]
    _add_error(transcript, document, "system")
    if stop := label(document.get("incomplete_details"), "reason"):
        _mark_stop(transcript, stop)
    # A total counts alone, since it sums up the others.
    holders = [[document], [document[reply] for reply in replies], loose.listed(embedded(document[key]))]
    for holder in next((own for own in holders if any(map(tokens.usage_in, own))), []):
        transcript.spend(*tokens.counts(tokens.usage_in(holder)))
    read_keys = (key, *messages.PROMPT_KEYS, *TOOL_DEFINITIONS, *replies)
    transcript.finish(
        name,
        reading,
        source=document,
        **about(document),
        framework=label(document, "framework"),
        model=_model([holder for own in holders for holder in own]),
        metadata=loose.without(document, *read_keys),
    )


def read_messages(records: Sequence[Record], name: str, reading: Reading) -> None:
    """From messages that stand alone in a list or on lines: one run, or one for each conversation that they name."""
    named = [label(record.value, *CONVERSATION_KEYS) for record in records]
    current = next(filter(None, named), None)
    conversations: dict[str | None, list[Record]] = {}
    for record, conversation in zip(records, named, strict=True):
        conversations.setdefault(current := conversation or current, []).append(record)
    for conversation, own in conversations.items():
        with reading.record():
            _add(transcript := Transcript(), own, reading)
            place = own[0].place if len(conversations) > 1 else name
            source = [record.value for record in own]
            for message in source:
                transcript.spend(*tokens.counts(tokens.usage_in(message)))
            transcript.finish(place, reading, source=source, trace_id=conversation, model=_model(source))


def about(document: JsonObject) -> JsonObject:
    """What people write beside the messages, as arguments for `Transcript.finish`."""
    return {
        "passed": pass_mark(document, *PASSED_KEYS),
        "trace_id": label(document, "trace_id", "run_id", "id"),
        "task_id": label(document, "task_id", "instance_id"),
        "goal": label(document, *GOAL_KEYS),
        "expected": first(document, *EXPECTED_KEYS),
    }


def pass_mark(document: JsonObject, *keys: str) -> bool | None:
    marks = [mark for key in keys if (mark := loose.flag(document.get(key))) is not None]
    return any(marks) if marks else None


def add_messages(transcript: Transcript, document: JsonObject, key: str, name: str, reading: Reading) -> list[int]:
    """Returns the position of each message's first step."""
    items = loose.listed(embedded(document[key]))
    return _add(transcript, [Record(f"{name}: {key}[{n}]", item) for n, item in enumerate(items)], reading)


def _add(transcript: Transcript, records: Sequence[Record], reading: Reading) -> list[int]:
    positions = []
    for place, message in records:
        positions.append(len(transcript.events))
        if message in loose.EMPTY:
            continue
        if not isinstance(message, dict):
            reading.refuse(Invalid(f"{place} is not a message, which is an object with a role."))
            continue
        when, acts = loose.moment(first(message, *TIME_KEYS)), _acts(message)
        for act in acts:
            if not messages.is_blank_thought(act):
                transcript.add(act, timestamp=when)
        if "role" in message and all(act.kind is not Kind.RESULT for act in acts):
            _add_error(transcript, message, acts[-1].name or acts[-1].role, timestamp=when)
    return positions


def _acts(message: JsonObject) -> list[Act]:
    if messages.is_message(message):
        return messages.acts_of(message)
    if "role" not in message:
        return [Act(Kind.SAY, "agent", message)]
    rest = loose.without(message, "role", "name", *parts.CALL_ID_KEYS, *TIME_KEYS, *ERROR_KEYS)
    said = first(rest, *parts.RESULT_KEYS) if len(rest) == 1 else None
    return messages.acts_of(message | {"content": said or rest})


def _add_reply(transcript: Transcript, reply: Json) -> bool:
    """Returns whether it was one."""
    acts = messages.within(reply) or ([Act(Kind.SAY, "assistant", reply)] if isinstance(reply, str) and reply else [])
    if transcript.events and [act.content for act in acts] == [transcript.events[-1].get("output")]:
        return True
    prompt = transcript.events[0].get("output") if transcript.events else None
    for act in acts:
        if act.role != "system" or act.content != prompt:  # the Responses API gives it back with the reply
            transcript.add(act)
    return bool(acts)


def _mark_stop(transcript: Transcript, reason: str) -> None:
    if not transcript.events or transcript.events[-1]["agent_name"] == "user":
        transcript.add(Act(Kind.SAY, "assistant"))  # it was stopped before its first word
    transcript.events[-1].setdefault("metadata", {}).setdefault("finish_reason", reason)


def _model(holders: list[Json]) -> str | None:
    names = (label(first(holder, "response_metadata") or holder, *MODEL_KEYS) for holder in holders)
    return next(filter(None, names), None)


def _add_error(transcript: Transcript, holder: JsonObject, agent: str, **fields: Json) -> None:
    if isinstance(error := first(holder, *ERROR_KEYS), str | dict):
        transcript.step(agent, EventType.ERROR, error=error, **fields)


def _with_request(document: Json) -> Json:
    """A log of calls keeps each request whole, beside its response."""
    if not isinstance(document, dict) or _list_key(document):
        return document
    for key in REQUEST_KEYS:
        request = loose.mapping(document.get(key))
        asked = request.get("input")
        if isinstance(asked, str) and not _list_key(request) and messages.within(document.get("response")):
            request = request | {"input": [{"role": "user", "content": asked}]}
        if _list_key(request):
            return request | loose.without(document, key)
    return document


def _list_key(document: Json) -> str | None:
    if not isinstance(document, dict):
        return None
    lists = ((key, embedded(document.get(key))) for key in LIST_KEYS)
    return next((key for key, items in lists if isinstance(items, list) and any(map(messages.is_message, items))), None)


KEYS = ("messages", "role", "content", "tool_calls")
FORMATS = [
    DocumentFormat(name=NAME, keys=KEYS, recognises=recognises, read=read, is_general=True),
    LinesFormat(name=NAME, keys=KEYS, recognises=messages.is_message, read=read_messages, is_general=True),
]
