"""Google's Agent Development Kit: a session, or its events. Python writes snake_case, and the server camelCase."""

import functools

from pydantic.alias_generators import to_camel

from apps.core.types import Json, JsonObject
from apps.incidents.shapes import EventType
from apps.ingest.formats import acts, loose, message_lists, messages, tokens
from apps.ingest.formats.acts import Act, Kind
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.transcript import Transcript

TRANSFER = "transfer_to_agent"

_camel = functools.cache(to_camel)


def field(holder: Json, name: str) -> Json:
    return first(holder, name, _camel(name))


def is_event(value: Json) -> bool:
    return isinstance(value, dict) and "author" in value and bool(value.keys() & {"invocation_id", "invocationId"})


def add(transcript: Transcript, events: list[JsonObject], session: JsonObject) -> JsonObject:
    for event in _whole(events):
        transcript.spend(*tokens.counts(tokens.usage_in(event)))
        _add_event(transcript, event, label(event, "author") or "agent", loose.moment(event.get("timestamp")))
    models = (label(event, "model_version", "modelVersion") for event in events)
    return {
        "framework": "google-adk",
        "model": next(filter(None, models), None),
        "source": [events, loose.without(session, "state")],  # the state is the app's data, and goes to the metadata
    }


def _whole(events: list[JsonObject]) -> list[JsonObject]:
    """A streamed reply comes in pieces and then once more in full, unless the stream broke off."""
    whole: list[JsonObject] = []
    pieces: dict[str | None, list[JsonObject]] = {}
    for event in events:
        author = label(event, "author")
        if event.get("partial") is True:
            pieces.setdefault(author, []).append(event)
            continue
        if (streamed := pieces.pop(author, None)) and not first(event.get("content"), "parts"):
            whole.append(_joined(streamed))
        whole.append(event)
    return whole + [_joined(streamed) for streamed in pieces.values()]


def _joined(pieces: list[JsonObject]) -> JsonObject:
    texts = (first(part, "text") for piece in pieces for part in listed(first(piece.get("content"), "parts")))
    return pieces[-1] | {"content": {"parts": ["".join(text for text in texts if isinstance(text, str))]}}


def _add_event(transcript: Transcript, event: JsonObject, author: str, when: Json) -> None:
    actions, said = mapping(event.get("actions")), _said(event, author)
    changes = loose.without({name: field(actions, name) for name in ("state_delta", "artifact_delta")})
    for act in said:
        transcript.add(act, author, timestamp=when, metadata=changes if act is said[-1] and changes else None)
    if changes and not said:
        transcript.step(author, EventType.MEMORY_WRITE, output=changes, timestamp=when)
    if error := ": ".join(map(str, filter(None, [field(event, "error_code"), field(event, "error_message")]))):
        transcript.step(author, EventType.ERROR, error=error, timestamp=when)
    if to := label(actions, TRANSFER, _camel(TRANSFER)):
        transcript.hand_over(author, to, output=field(actions, "transfer_reason"), timestamp=when)
    notes = [
        actions.get("escalate") is True and f"{author} escalated.",
        event.get("interrupted") is True and f"{author} was interrupted.",
        field(actions, "rewind_before_invocation_id") and "The session was rewound to an earlier turn.",
        messages.plain(first(field(actions.get("compaction"), "compacted_content"), "parts")),
    ]
    for note in filter(None, notes):
        transcript.add(Act(Kind.SAY, "system", note), timestamp=when)


def _said(event: JsonObject, author: str) -> list[Act]:
    """The content's own role tells nothing: a tool's result has the user's."""
    role, content = "user" if author == "user" else "assistant", event.get("content")
    body = first(content, "parts") if isinstance(content, dict) else content
    for speaker, name in (("user", "input_transcription"), ("assistant", "output_transcription")):
        if not body and (body := label(field(event, name), "text")):
            role = speaker
    message = {"role": role, "content": body or event.get("output"), "finish_reason": field(event, "finish_reason")}
    found = [_unwrapped(act) if act.kind is Kind.RESULT else act for act in messages.acts_of(message)]
    transfers = bool(field(event.get("actions"), TRANSFER))
    return [act for act in found if act.content not in loose.EMPTY or _counts_when_empty(act, transfers)]


def _counts_when_empty(act: Act, transfers: bool) -> bool:
    """A transfer returns nothing, and the hand-off is its outcome."""
    return act.kind in (Kind.CALL, Kind.RESULT) and not (transfers and act.kind is Kind.RESULT and act.tool == TRANSFER)


def _unwrapped(result: Act) -> Act:
    """ADK puts whatever is no dictionary under `result`."""
    if result.failed or not isinstance(result.content, dict) or result.content.keys() != {"result"}:
        return result
    return acts.result(result.content["result"], tool=result.tool, call_id=result.call_id)


KEYS = ("events", "author", "invocation_id", "invocationId", "app_name", "appName")
FORMATS = message_lists.formats("Google ADK", KEYS, is_event, ("events", "sessionEvents"), add)
