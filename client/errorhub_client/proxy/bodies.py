"""Between the bytes of a request or a reply and their form on the tape."""

import base64
import hashlib
import json
import re

from errorhub_client.replay.apis import APIS
from errorhub_client.replay.apis.api import parsed
from errorhub_client.replay.tape import Call
from errorhub_client.shapes import Json, JsonObject

STREAM, JSON = "text/event-stream", "application/json"
LINE_END = re.compile(r"\r\n|\r|\n")


def of_request(body: bytes, content_type: str) -> JsonObject:
    """Of anything but a JSON object, such as an uploaded file, only a digest."""
    if isinstance(fields := parsed(body.decode(errors="replace")), dict):
        return fields
    if boundary := re.search(r'boundary="?([^";]+)', content_type):  # which is new each time
        body = body.replace(boundary[1].encode(), b"")
    return {"sha256": hashlib.sha256(body).hexdigest()} if body else {}


def note_reply(call: Call, body: bytes) -> None:
    api = APIS.get(call.name)
    if call.media_type == STREAM or (api and body.startswith((b"data:", b"event:"))):  # not every server says so
        call.chunks = events_in(body)
        fields = [event["data"] for event in call.chunks if isinstance(event["data"], dict)]
        call.result = api.assembled(fields) if api else None
        return
    try:
        text = body.decode(errors="strict" if call.status == 200 else "replace")  # an error is searched for keys
    except UnicodeDecodeError:
        call.result, call.needs_decoding = base64.b64encode(body).decode(), True
    else:
        call.result = parsed(text) if api or call.media_type == JSON else text


def events_in(stream: bytes) -> list[JsonObject]:
    """The whole server-sent events, each with its `data` and perhaps an `event` name."""
    events, name = [], None
    data: list[str] = []
    for line in LINE_END.split(stream.decode("utf-8-sig", errors="replace"))[:-1]:
        field, _, value = line.partition(":")
        if field == "data":
            data.append(value.removeprefix(" "))
        elif field == "event":
            name = value.strip()
        elif not line:
            events += [_event(parsed("\n".join(data)), name)] if data else []
            name, data = None, []
    return events


def streamed(call: Call, request: JsonObject) -> list[JsonObject]:
    """Events for a reply that was edited, or that was not streamed when it was recorded."""
    made = APIS[call.name].streamed(call.result, request)
    return [_event(data, data.get("type") if isinstance(data, dict) else None) for data in made]


def of_reply(call: Call) -> list[bytes]:
    """In the pieces that it is to be sent in."""
    if call.chunks is None:
        return [base64.b64decode(call.result) if call.needs_decoding else _text(call.result).encode()]
    pieces = []
    for event in call.chunks:
        lines = [f"event: {event['event']}"] if "event" in event else []
        lines += [f"data: {line}" for line in _text(event["data"]).split("\n")]
        pieces.append("\n".join([*lines, "\n"]).encode())
    return pieces


def _event(data: Json, name: str | None) -> JsonObject:
    return {"event": name, "data": data} if name else {"data": data}


def _text(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value)
