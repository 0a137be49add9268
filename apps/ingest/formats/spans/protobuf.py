"""Spans straight from OTLP's protobuf. They equal those read from the same request as JSON, which takes far longer."""

import base64
import json
import math
from collections.abc import Iterable, Iterator

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.trace.v1 import trace_pb2

from apps.core.json_text import mend_text
from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose
from apps.ingest.formats.spans.span import PARENT_IS_REMOTE, Span, SpanEvent, error_of

USUAL_ID_BYTES = (8, 16)


def spans_of(request: ExportTraceServiceRequest) -> Iterator[Span]:
    """Each has both of its ids, and its resource only the attributes that are kept."""
    for resource in request.resource_spans:
        about = _attributes(resource.resource.attributes)
        for group in resource.scope_spans:
            for span in group.spans:
                yield _span(span, _name(group.scope.name) or None, about)


def id_of(raw: bytes) -> str | None:
    """Zeros stand for no id."""
    if len(raw) in USUAL_ID_BYTES:
        return raw.hex() if any(raw) else None
    return base64.b64encode(raw).decode() or None


def is_entry(span: trace_pb2.Span) -> bool:
    return bool(span.flags & PARENT_IS_REMOTE) or span.kind == span.SPAN_KIND_SERVER


def _span(span: trace_pb2.Span, scope: str | None, resource: JsonObject) -> Span:
    attributes = _attributes(span.attributes)
    events = [SpanEvent(name=_name(event.name), attributes=_attributes(event.attributes)) for event in span.events]
    status = {"code": span.status.code or None, "message": mend_text(span.status.message)}
    return Span(
        trace_id=id_of(span.trace_id) or "",
        span_id=id_of(span.span_id) or "",
        parent_id=id_of(span.parent_span_id),
        name=_name(span.name),
        start=loose.moment(span.start_time_unix_nano),
        end=loose.moment(span.end_time_unix_nano),
        attributes=attributes,
        events=events,
        error=error_of({"status": status}, attributes, events),
        scope=scope,
        resource=resource,
        is_entry=is_entry(span),
    )


def _attributes(pairs: Iterable[KeyValue]) -> JsonObject:
    return {key: _value(pair.value) for pair in pairs if (key := _name(pair.key))}


def _name(text: str) -> str:
    return mend_text(text).strip()


def _value(typed: AnyValue) -> Json:
    match kind := typed.WhichOneof("value"):
        case "string_value":
            return mend_text(typed.string_value)
        case "array_value":
            return [*map(_value, typed.array_value.values)]
        case "kvlist_value":
            return _attributes(typed.kvlist_value.values)
        case "bytes_value":
            return base64.b64encode(typed.bytes_value).decode()
        case "double_value" if not math.isfinite(typed.double_value):
            return json.dumps(typed.double_value)
        case _:
            return kind and getattr(typed, kind)
