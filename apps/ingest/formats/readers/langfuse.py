"""Langfuse's traces and observations, from its download button, its API or a batch export."""

from collections import defaultdict

from apps.core.errors import Invalid
from apps.core.json_text import embedded
from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose, stores
from apps.ingest.formats.format import SpanFormat
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.spans.facts import EXPECTED
from apps.ingest.formats.spans.span import Span, attributes_of, resource_of
from apps.ingest.formats.spans.values import unquoted

TRACE_KEYS = ("traceId", "trace_id")
START_KEYS = ("startTime", "start_time")

# The other types have OpenInference's names already.
KINDS = {"GENERATION": "LLM", "SPAN": "CHAIN", "EVENT": "CHAIN"}


def recognises(document: Json) -> bool:
    return _is_observation(document) or _is_trace(document) or _is_trace(first(document, "trace")) or _is_list(document)


def spans_of(document: JsonObject, place: str, reading: Reading) -> list[Span]:
    """The trace itself becomes the root. A download lists each observation twice, the second time in full."""
    if _is_observation(document):
        span = _observation(document, label(document, *TRACE_KEYS) or "", place)
        span.attributes |= _judged(_scores_in(document))
        return [span]
    trace = mapping(document.get("trace")) or document
    observations = listed(first(document, "observations") or trace.get("observations"))
    trace_id = label(trace, "id") or label(next(iter(observations), None), *TRACE_KEYS)
    if not trace_id:
        raise Invalid(f"{place} is a Langfuse trace without an id.")
    spans = [
        _observation(item, label(trace, "id") or label(item, *TRACE_KEYS) or trace_id, place)
        for item in observations
        if isinstance(item, dict)
    ]
    ids = {span.span_id for span in spans}
    for span in spans:  # the trace is whole, so a parent that it lacks was never sent to Langfuse
        span.parent_id = span.parent_id if span.parent_id in ids else _root_id(span.trace_id)
    if _is_trace(trace) or not spans:
        root = _observation(trace | {"id": _root_id(trace_id)}, trace_id, place)
        root.parent_id = None
        root.attributes |= loose.without({"tags": trace.get("tags"), "session.id": trace.get("sessionId")})
        spans.insert(0, root)
    given = defaultdict(list)
    for score in _scores_in(trace) or _scores_in(document):
        given[label(trace, "id") or label(score, *TRACE_KEYS) or trace_id].append(score)
    for span in spans:
        span.attributes |= _judged(given.pop(span.trace_id, []))
    return spans


def together(spans: list[Span], reading: Reading) -> list[Span]:
    """Observations may come without their trace."""
    ids = {span.span_id for span in spans}
    for span in spans:
        if span.parent_id == _root_id(span.trace_id) and span.parent_id not in ids:
            span.parent_id = None
    return stores.checked(spans, reading)


def _is_list(value: Json) -> bool:
    """Newer downloads have observations and scores, and no trace."""
    return _is_observation(next(iter(listed(first(value, "observations"))), None))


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
        "gen_ai.request.model": first(record, "model", "providedModelName", "provided_model_name"),
        "metadata": loose.without(metadata, "attributes", "resourceAttributes", "scope"),
    }
    about = {
        "release": first(record, "release"),
        "environment": first(record, "environment"),
        "user.id": first(record, "userId", "user_id"),
    }
    failed = (label(record, "level") or "").upper() == "ERROR"
    return Span(
        trace_id=trace_id,
        span_id=span_id,
        parent_id=label(record, "parentObservationId", "parent_observation_id") or _root_id(trace_id),
        name=label(record, "name") or "",
        start=loose.moment(unquoted(first(record, *START_KEYS, "timestamp"))),
        end=loose.moment(unquoted(first(record, "endTime", "end_time"))),
        attributes=attributes | loose.without(own | about | _usage(record)),
        resource=resource_of(metadata.get("resourceAttributes")),
        error=(label(record, "statusMessage", "status_message") or "The observation failed.") if failed else None,
        scope=label(mapping(metadata.get("scope")), "name"),
    )


def _usage(record: JsonObject) -> JsonObject:
    """Langfuse counts cached and reasoning tokens apart, as `input_cache_read` and the like."""
    used = mapping(first(record, "usageDetails", "usage_details", "usage"))
    costs = mapping(first(record, "costDetails", "cost_details"))
    tokens = {
        f"gen_ai.usage.{side}_tokens": sum(loose.amount(n) or 0 for kind, n in used.items() if side in kind) or None
        for side in ("input", "output")
    }
    cost = first(costs, "total") or first(record, "calculatedTotalCost", "totalCost", "total_cost")
    return tokens | {"gen_ai.usage.cost": loose.amount(cost)}


def _scores_in(record: JsonObject) -> list[Json]:
    """A batch export has a column for each score, which holds a list of its values."""
    columns = (
        {"name": name, "value": value[-1]}
        for name, value in loose.without(record, "input", "output").items()
        if isinstance(value, list) and type(value[-1]) in (int, float)
    )
    return [*listed(embedded(record.get("scores"))), *columns]


def _judged(scores: list[Json]) -> JsonObject:
    """A correction is the output that someone says would have been right."""
    given, expected = [], None
    for score in sorted(scores, key=lambda score: label(score, "timestamp") or ""):
        value = first(score, "longStringValue", "stringValue", "value")
        if (kind := label(score, "dataType")) == "CORRECTION":
            expected = value
        else:
            value = loose.flag(first(score, "value")) if kind == "BOOLEAN" else value
            given.append((label(score, "name"), value, first(score, "comment")))
    return stores.scores(given) | loose.without({EXPECTED: expected})


KEYS = ("observations", "traceId", "parentObservationId", "scores")
FORMATS = [SpanFormat(name="Langfuse", keys=KEYS, recognises=recognises, spans=spans_of, together=together)]
