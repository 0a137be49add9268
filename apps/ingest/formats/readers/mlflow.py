"""MLflow's traces, of 2.x and 3.x: from `Trace.to_json`, as rows of `search_traces`, or as the spans alone."""

import re
from collections.abc import Iterator

from apps.core.errors import Invalid
from apps.core.json_text import embedded
from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose, stores
from apps.ingest.formats.format import SpanFormat
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.spans import tags
from apps.ingest.formats.spans.facts import EXPECTED
from apps.ingest.formats.spans.span import Span, is_span, span_of
from apps.ingest.formats.spans.values import unquoted

ID_KEYS = ("trace_id", "request_id")
METADATA_KEYS = ("trace_metadata", "request_metadata")
INFO_KEYS = frozenset({*METADATA_KEYS, "trace_location", "execution_time_ms", "execution_duration"})
TIME_KEYS = ("request_time", "timestamp_ms")
TRACE_ID = "mlflow.traceRequestId"

OWN_TAGS = ("mlflow.", "eval.")  # MLflow sets these, and some differ in every trace
NUMBERED = re.compile(r"(.+)_[0-9]+")


def recognises(record: Json) -> bool:
    record = _unwrapped(record)
    return _is_info(record) or _is_info(first(record, "info", "trace_info")) or _is_span(record)


def spans_of(record: JsonObject, place: str, reading: Reading) -> list[Span]:
    if _is_span(record):
        span = span_of(record, place)
        span.trace_id = (label(span.attributes, TRACE_ID) or "").strip('"') or span.trace_id
        return [span]
    record = _unwrapped(record)
    info, data = mapping(first(record, "info", "trace_info")) or record, mapping(record.get("data")) or record
    written = listed(embedded(data.get("spans")))
    if any(map(is_span, written)):
        spans = [span_of(item, f"{place}, span {number}") for number, item in enumerate(written, 1)]
    else:
        spans = [_summary(info | data, place)]
    for span in spans:
        span.trace_id = label(info, *ID_KEYS) or span.trace_id
    root = next((span for span in spans if not span.parent_id), spans[0])
    root.attributes |= _assessed(listed(embedded(info.get("assessments"))))
    about = mapping(first(info, "trace_metadata", "request_metadata"))
    root.attributes |= loose.without({key: about.get(key) for key in ("mlflow.source.git.commit", "mlflow.trace.user")})
    root.attributes[tags.OWN] = {k: v for k, v in mapping(info.get("tags")).items() if not k.startswith(OWN_TAGS)}
    if (label(info, "state", "status") or "").upper().endswith("ERROR") and not any(span.error for span in spans):
        root.error = "The trace ended with an error status."
    return spans


def together(spans: list[Span], reading: Reading) -> list[Span]:
    """Older versions number the spans of a trace that share a name, so a tool that ran twice has two names."""
    names = {(span.trace_id, span.name) for span in spans}
    for span in spans:
        span.attributes = _model_call(span.attributes) | span.attributes
        if (found := NUMBERED.fullmatch(span.name)) and {(span.trace_id, f"{found[1]}_{n}") for n in (1, 2)} <= names:
            is_own_name = unquoted(span.attributes.get("mlflow.spanFunctionName")) == span.name
            span.name = span.name if is_own_name else found[1]
    return stores.checked(spans, reading)


def _unwrapped(record: Json) -> Json:
    """A row of 3.x, a reply of the API and one of a Databricks endpoint each hold the whole trace."""
    whole = mapping(first(first(record, "databricks_output") or record, "trace"))
    return whole if _is_info(first(whole, "info", "trace_info")) else record


def _is_info(value: Json) -> bool:
    return bool(label(value, *ID_KEYS) and value.keys() & INFO_KEYS and value.keys() & TIME_KEYS)


def _is_span(value: Json) -> bool:
    return is_span(value) and isinstance(attributes := value.get("attributes"), dict) and TRACE_ID in attributes


def _model_call(attributes: JsonObject) -> JsonObject:
    """2.x leaves the model and its usage in the output, and has a LangChain reply's calls only among the messages."""
    if unquoted(attributes.get("mlflow.spanType")) not in ("LLM", "CHAT_MODEL"):
        return {}
    returned = mapping(attributes.get("mlflow.spanOutputs"))
    summary = mapping(returned.get("llm_output")) or returned
    used, reply = first(summary, "token_usage", "usage"), listed(embedded(attributes.get("mlflow.chat.messages")))[-1:]
    is_reply = "generations" in returned and reply and label(reply[0], "role") == "assistant"
    said = {
        "gen_ai.output.messages": reply if is_reply else None,
        "llm.model_name": label(summary, "model_name") or label(mapping(attributes.get("metadata")), "ls_model_name"),
        "llm.token_count.prompt": first(used, "prompt_tokens"),
        "llm.token_count.completion": first(used, "completion_tokens"),
    }
    return loose.without(said)


def _summary(trace: JsonObject, place: str) -> Span:
    known = mapping(first(trace, *METADATA_KEYS)) | trace
    said = {
        "mlflow.spanInputs": first(known, "request", "mlflow.traceInputs", "request_preview"),
        "mlflow.spanOutputs": first(known, "response", "mlflow.traceOutputs", "response_preview"),
    }
    if not loose.without(said):
        raise Invalid(f"{place} is an MLflow trace with no spans, no request and no response.")
    attributes = {"mlflow.spanType": "CHAIN"} | loose.without(said)
    return Span(trace_id="", span_id="trace", start=loose.moment(first(trace, *TIME_KEYS)), attributes=attributes)


def _assessed(assessments: list[Json]) -> JsonObject:
    current = [
        item for item in assessments if isinstance(item, dict) and item.get("valid") is not False
    ]  # not overridden
    expected = {name: value for name, value, _ in _values(current, "expectation") if name}
    return stores.scores(_values(current, "feedback")) | ({EXPECTED: expected} if expected else {})


def _values(assessments: list[JsonObject], kind: str) -> Iterator[tuple[str | None, Json, Json]]:
    for assessment in assessments:
        if held := mapping(assessment.get(kind)):
            value = (
                embedded(unquoted(first(serialized, "value")))
                if (serialized := held.get("serialized_value"))
                else held.get("value")
            )
            comment = first(assessment, "rationale") or first(held.get("error"), "error_message")
            yield label(assessment, "assessment_name", "name"), value, comment


KEYS = ("info", "request_metadata", "trace_metadata", "assessments", "execution_duration", "request_time")
FORMATS = [SpanFormat(name="MLflow", keys=KEYS, recognises=recognises, spans=spans_of, together=together)]
