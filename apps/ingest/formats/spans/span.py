"""A span, whichever exporter wrote it."""

import base64
import re
from datetime import datetime

from pydantic import BaseModel

from apps.core.errors import Invalid
from apps.core.json_text import embedded
from apps.core.text import as_text
from apps.core.types import Json, JsonObject
from apps.ingest import trials
from apps.ingest.formats import loose
from apps.ingest.formats.loose import first, label, listed, mapping

TRACE_KEYS = ("trace_id", "traceId", "traceID", "context.trace_id", "TraceId")
SPAN_KEYS = ("span_id", "spanId", "spanID", "context.span_id", "SpanId")
PARENT_KEYS = ("parent_span_id", "parentSpanId", "parent_id", "parentId", "parentSpanID", "ParentSpanId")
START_KEYS = ("startTimeUnixNano", "start_time_unix_nano", "start_time", "startTime", "timestamp")
END_KEYS = ("endTimeUnixNano", "end_time_unix_nano", "end_time", "endTime")
ATTRIBUTE_KEYS = ("attributes", "span_attributes", "tags")
ERROR_CODES = ("2", "error", "status_code_error", "statuscode.error")
NO_IDS = "is not a span with a trace id and a span id."
NO_MESSAGE = "The span ended with an error status."
RESOURCE_PREFIXES = ("service.version", "deployment.environment", "langfuse.", "errorhub.tag", trials.MARK)
SERVER_KINDS = ("2", "span_kind_server")
PARENT_IS_REMOTE = 0x200  # among a span's flags

# Some stores give attributes back as a tree under these names.
NAMESPACES = ("gen_ai", "llm", "input", "output", "tool", "openinference", "retrieval", "agent", "graph", "errorhub")

# OTLP's JSON has hex ids, but protobuf's own JSON writer makes them base64.
BASE64_ID = re.compile(r"[A-Za-z0-9+/]{22}==|[A-Za-z0-9+/]{11}=")
HEX_ID = re.compile(r"(?:0x)?([0-9a-fA-F]{16}|[0-9a-fA-F]{32})")


class SpanEvent(BaseModel):
    name: str
    attributes: JsonObject = {}


class Span(BaseModel):
    """Spans wait sealed in this form, so a later release must still read it."""

    trace_id: str
    span_id: str
    parent_id: str | None = None
    name: str = ""
    start: datetime | None = None
    end: datetime | None = None
    attributes: JsonObject = {}
    events: list[SpanEvent] = []
    error: str | None = None
    scope: str | None = None  # the library that made it
    resource: JsonObject = {}  # those of its attributes that can be tags, or mark a trial
    is_entry: bool = False  # a request came into the program here, so its parent may never be sent to the hub
    is_log: bool = False  # only a log record, as an event for the span with these ids

    @property
    def is_of_a_trial(self) -> bool:
        return trials.is_marked(self.resource, self.attributes)


def is_span(value: Json) -> bool:
    """A logger may stamp a conversation, or each of its messages, with the ids of the span that it ran in."""
    if not isinstance(value, dict) or (value.keys() & {"messages", "role"} and not first(value, *ATTRIBUTE_KEYS)):
        return False
    return any(label(holder, *SPAN_KEYS) for holder in (value, value.get("context")))


def span_of(record: Json, place: str, scope: str | None = None, resource: Json = None) -> Span:
    trace_id, span_id = ids_of(record)
    if not (isinstance(record, dict) and trace_id and span_id):
        raise Invalid(f"{place} {NO_IDS}")
    columns = {key.removeprefix("attributes."): value for key, value in record.items() if key.startswith("attributes.")}
    attributes = attributes_of(first(record, *ATTRIBUTE_KEYS)) | loose.without(columns)
    if kind := label(record, "span_kind"):
        attributes.setdefault("openinference.span.kind", kind)
    events = [
        SpanEvent(name=label(event, "name", "event_name", "Name") or "", attributes=_event_attributes(event))
        for event in listed(first(record, "events", "span_events"))
    ]
    parent = next(iter(listed(first(record, "references", "parent", "parentSpanContext"))), None)
    return Span(
        trace_id=trace_id,
        span_id=span_id,
        parent_id=_id(label(record, *PARENT_KEYS) or label(parent, *SPAN_KEYS)),
        name=label(record, "name", "span_name", "operationName") or "",
        start=loose.moment(first(record, *START_KEYS)),
        end=loose.moment(first(record, *END_KEYS)),
        attributes=attributes,
        events=events,
        error=error_of(record, attributes, events),
        scope=scope or label(first(record, "scope", "instrumentationScope", "instrumentation_scope"), "name"),
        resource=resource_of(resource or first(record, "resource", "resource_attributes", "ResourceAttributes")),
        is_entry=_is_entry(record),
    )


def resource_of(given: Json) -> JsonObject:
    attributes = attributes_of(first(given, "attributes") or given)
    return {key: value for key, value in attributes.items() if key.startswith(RESOURCE_PREFIXES)}


def ids_of(record: Json) -> tuple[str | None, str | None]:
    """Of the trace and of the span."""
    ids = mapping(first(record, "context")) | mapping(record)
    return _id(label(ids, *TRACE_KEYS)), _id(label(ids, *SPAN_KEYS))


def attributes_of(given: Json) -> JsonObject:
    """Values by dotted name, from a list of pairs or from an object."""
    given = embedded(given)
    if isinstance(given, list):
        return {key: any_value(pair.get("value")) for pair in given if (key := label(pair, "key"))}
    flat: JsonObject = {}
    for key, value in mapping(given).items():
        flat |= _flattened(key, value) if key in NAMESPACES else {key: value}
    return flat


def _is_entry(record: JsonObject) -> bool:
    has_remote_parent = int(loose.amount(record.get("flags")) or 0) & PARENT_IS_REMOTE
    return bool(has_remote_parent) or (label(record, "kind") or "").lower() in SERVER_KINDS


def _event_attributes(event: Json) -> JsonObject:
    return attributes_of(first(event, "attributes", "Attributes"))


def _flattened(key: str, value: Json) -> JsonObject:
    if not isinstance(value, dict) or not value:
        return {key: value}
    return {name: leaf for inner, item in value.items() for name, leaf in _flattened(f"{key}.{inner}", item).items()}


def any_value(typed: Json) -> Json:
    """Unwraps OTLP's AnyValue."""
    if not isinstance(typed, dict) or len(typed) > 1:
        return typed
    kind, value = next(iter(typed.items()), ("", None))
    match kind.replace("_", "").lower():
        case "arrayvalue":
            return [any_value(item) for item in listed(first(value, "values"))]
        case "kvlistvalue":
            return attributes_of(listed(first(value, "values")))
        case "intvalue" if isinstance(value, str) and re.fullmatch(r"-?[0-9]{1,19}", value):
            return int(value)
        case other:
            return value if not other or other.endswith("value") else typed


def _id(written: str | None) -> str | None:
    if written and BASE64_ID.fullmatch(written):
        written = base64.b64decode(written).hex()
    elif written and (hexadecimal := HEX_ID.fullmatch(written)):
        written = hexadecimal[1].lower()
    return written if written and written.strip("0") else None  # zeros stand for no id


def error_of(record: JsonObject, attributes: JsonObject, events: list[SpanEvent]) -> str | None:
    """Only the status says that a span failed. Libraries also record exceptions that they caught."""
    status = record.get("status")
    code = label(status, "code", "status_code") or label(record, "status_code", "status")
    if (code or label(attributes, "otel.status_code") or "").lower() not in ERROR_CODES:
        return None
    said = label(status, "message", "description") or label(record, "status_message") or ""
    thrown = next((event.attributes for event in reversed(events) if event.name == "exception"), {})
    message = ": ".join(filter(None, (label(thrown, f"exception.{part}") for part in ("type", "message"))))
    lines: list[str] = []
    for text in (as_text(thrown.get("exception.stacktrace")).rstrip(), message, said):
        if text and not any(text in line for line in lines):
            lines.append(text)
    return "\n".join(lines) or label(attributes, "error.type") or NO_MESSAGE
