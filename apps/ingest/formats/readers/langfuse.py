"""Langfuse's traces and observations, from its download button, its API or a batch export."""

from apps.core.errors import Invalid
from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose
from apps.ingest.formats.format import SpanFormat
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.spans.span import Span, attributes_of

TRACE_KEYS = ("traceId", "trace_id")
START_KEYS = ("startTime", "start_time")

# The other types have OpenInference's names already.
KINDS = {"GENERATION": "LLM", "SPAN": "CHAIN", "EVENT": "CHAIN"}


def recognises(document: Json) -> bool:
    return _is_observation(document) or _is_trace(document) or _is_trace(first(document, "trace"))


def spans_of(document: JsonObject, place: str, reading: Reading) -> list[Span]:
    """The trace itself becomes the root. A download lists each observation twice, the second time in full."""
    if _is_observation(document):
        return [_observation(document, label(document, *TRACE_KEYS) or "", place)]
    trace = mapping(document.get("trace")) or document
    trace_id = label(trace, "id") or label(next(iter(listed(document.get("observations"))), None), *TRACE_KEYS)
    if not trace_id:
        raise Invalid(f"{place} is a Langfuse trace without an id.")
    observations = listed(first(document, "observations") or trace.get("observations"))
    scores = {f"score.{label(s, 'name')}": first(s, "stringValue", "value") for s in listed(trace.get("scores"))}
    root = _observation(trace | {"id": _root_id(trace_id)}, trace_id, place)
    root.parent_id = None
    root.attributes |= scores | loose.without({"tags": trace.get("tags"), "session.id": trace.get("sessionId")})
    return [root, *(_observation(item, trace_id, place) for item in observations if isinstance(item, dict))]


def _is_observation(value: Json) -> bool:
    return all(label(value, *keys) for keys in (["id"], ["type"], TRACE_KEYS, START_KEYS))


def _is_trace(value: Json) -> bool:
    if not isinstance(value, dict) or "id" not in value:
        return False
    return "observations" in value or ("timestamp" in value and bool(value.keys() & {"bookmarked", "htmlPath"}))


def _root_id(trace_id: str) -> str:
    return f"trace {trace_id}"


def _observation(record: JsonObject, trace_id: str, place: str) -> Span:
    if not (span_id := label(record, "id")):
        raise Invalid(f"{place} has a Langfuse observation without an id.")
    metadata, kind = mapping(record.get("metadata")), (label(record, "type") or "SPAN").upper()
    attributes = attributes_of(metadata.get("attributes"))  # of the span that it was made from, if any
    if kind != "SPAN" or "openinference.span.kind" not in attributes:
        attributes["openinference.span.kind"] = KINDS.get(kind, kind)
    own = {
        "input.value": record.get("input"),
        "output.value": record.get("output"),
        "gen_ai.request.model": record.get("model"),
        "metadata": loose.without(metadata, "attributes", "resourceAttributes", "scope"),
    }
    failed = (label(record, "level") or "").upper() == "ERROR"
    return Span(
        trace_id=trace_id,
        span_id=span_id,
        parent_id=label(record, "parentObservationId", "parent_observation_id") or _root_id(trace_id),
        name=label(record, "name") or "",
        start=loose.moment(first(record, *START_KEYS, "timestamp")),
        end=loose.moment(first(record, "endTime", "end_time")),
        attributes=attributes | loose.without(own),
        error=(label(record, "statusMessage", "status_message") or "The observation failed.") if failed else None,
        scope=label(mapping(metadata.get("scope")), "name"),
    )


KEYS = ("observations", "traceId", "parentObservationId", "scores")
FORMATS = [SpanFormat(name="Langfuse", keys=KEYS, recognises=recognises, spans=spans_of)]
