"""Log records that belong to a span. Several instrumentations send their messages so, and leave the span empty."""

from collections import defaultdict
from collections.abc import Sequence

from apps.core.errors import Invalid
from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose
from apps.ingest.formats.loose import first, label
from apps.ingest.formats.spans.span import Span, SpanEvent, any_value, attributes_of, ids_of
from apps.ingest.formats.spans.timeline import NO_TIME

PREFIX = "gen_ai."
TIME_KEYS = ("timeUnixNano", "time_unix_nano", "observedTimeUnixNano", "observed_time_unix_nano")
MESSAGE_ENDINGS = (".message", ".choice", ".operation.details")


def log_of(record: Json, place: str, scope: str | None, resource: JsonObject) -> Span | None:
    """None for the application's other logs, which a Collector sends along."""
    attributes = attributes_of(first(record, "attributes"))
    name = label(record, "eventName", "event_name") or label(attributes, "event.name") or ""
    if not name.startswith(PREFIX):
        return None
    trace_id, span_id = ids_of(record)
    if not (trace_id and span_id):
        raise Invalid(f"{place} is a gen_ai event of no span; turn on tracing too.")
    body = any_value(record.get("body"))
    fields = loose.mapping(body) or {"body": body}
    event = SpanEvent(name=name, attributes=loose.without(attributes | fields, "event.name"))
    when = next(filter(None, (loose.moment(record.get(key)) for key in TIME_KEYS)), None)
    return Span(
        trace_id=trace_id, span_id=span_id, start=when, events=[event], scope=scope, resource=resource, is_log=True
    )


def joined(spans: Sequence[Span], *, is_live: bool = False) -> list[Span]:
    """A trace's spans, with its log records as their events. In a file, an evaluation alone is of no run."""
    logs: dict[str, list[Span]] = defaultdict(list)
    for log in sorted((span for span in spans if span.is_log), key=lambda log: log.start or NO_TIME):
        logs[log.span_id].append(log)
    real = [span for span in spans if not span.is_log]
    known = {span.span_id for span in real}
    missing = [
        _stand_in(own)
        for span_id, own in logs.items()
        if span_id not in known and (real or is_live or _has_messages(own))
    ]
    return [
        span.model_copy(update={"events": span.events + [log.events[0] for log in logs[span.span_id]]})
        if span.span_id in logs
        else span
        for span in real + missing
    ]


def _has_messages(logs: Sequence[Span]) -> bool:
    return any(log.events[0].name.endswith(MESSAGE_ENDINGS) for log in logs)


def _stand_in(logs: Sequence[Span]) -> Span:
    """For a span that was not sent, or has not ended."""
    attributes = {"gen_ai.operation.name": "chat"} if _has_messages(logs) else {}
    fields: JsonObject = {"end": logs[-1].start, "attributes": attributes, "events": [], "is_log": False}
    return logs[0].model_copy(update=fields)
