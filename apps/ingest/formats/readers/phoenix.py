"""Arize Phoenix's spans: rows of its data frame, or JSON from its client, its API, its CLI or its download button."""

import re
from collections import defaultdict
from collections.abc import Iterator

from apps.core.json_text import embedded
from apps.core.types import Json, JsonObject
from apps.ingest.formats import loose, stores
from apps.ingest.formats.format import SpanFormat
from apps.ingest.formats.loose import first, label, listed, mapping
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.spans.span import Span, span_of

COLUMN = "attributes."
# A saved data set has columns for each evaluation.
EVALUATION = re.compile(r"eval\.(?P<which>.+)\.(?P<field>score|label|explanation)")


def recognises(record: Json) -> bool:
    return _is_span(record) or _is_trace(record) or _is_otlp_span(record)


def spans_of(record: JsonObject, place: str, reading: Reading) -> Iterator[Span]:
    if not _is_trace(record):
        yield _span(record, [], place)
        return
    for number, item in enumerate(record["spans"], 1):
        yield _span(mapping(item), _annotations_in(record) if number == 1 else [], f"{place}, span {number}")


def _is_span(value: Json) -> bool:
    has_context = label(value, "context.span_id", "context.trace_id") or label(first(value, "context"), "span_id")
    return bool(has_context and "span_kind" in value)


def _is_trace(value: Json) -> bool:
    return bool(label(value, "traceId")) and _is_span(next(iter(listed(value.get("spans"))), None))


def _is_otlp_span(value: Json) -> bool:
    """The API's OTLP form spells out every type of a value, all but one as null."""
    typed = first(next(iter(listed(first(value, "attributes"))), None), "value")
    return isinstance(typed, dict) and typed.keys() >= {"string_value", "kvlist_value"} and "span_id" in value


def _span(record: JsonObject, of_trace: list[Json], place: str) -> Span:
    if _is_otlp_span(record):
        return span_of(_without_nulls(record), place)
    span = span_of(dict(_columns(record)), place)
    annotations = [*_evaluations(record), *_annotations_in(record)]
    if name := label(record, "annotation_name"):  # a row that was joined with the annotations' data frame
        annotations.append({key.removeprefix("result."): value for key, value in record.items()} | {"name": name})
    span.attributes |= stores.scores(map(_score, annotations + of_trace))
    return span


def _columns(record: JsonObject) -> Iterator[tuple[str, Json]]:
    """A namespace that Phoenix does not know is one column, which holds a tree."""
    for key, value in record.items():
        if key.startswith(COLUMN) and key.count(".") == 1 and key != "attributes.metadata":
            yield from _leaves(key, value)
        else:
            yield key, embedded(value) if key == "events" else value


def _leaves(key: str, value: Json) -> Iterator[tuple[str, Json]]:
    if isinstance(value, dict) and not key.startswith(f"{COLUMN}errorhub."):
        for inner, item in value.items():
            yield from _leaves(f"{key}.{inner}", item)
    else:
        yield key, value


def _without_nulls(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _without_nulls(item) for key, item in value.items() if item is not None}
    return [_without_nulls(item) for item in value] if isinstance(value, list) else value


def _annotations_in(record: JsonObject) -> list[Json]:
    return [*listed(record.get("annotations")), *listed(record.get("notes"))]


def _evaluations(row: JsonObject) -> list[Json]:
    annotations: dict[str, JsonObject] = defaultdict(dict)
    for key, value in row.items():
        if found := EVALUATION.fullmatch(key):
            annotations[found["which"]][found["field"]] = value
    return [{"name": which} | annotation for which, annotation in annotations.items()]


def _score(annotation: Json) -> tuple[str | None, Json, Json]:
    result = first(annotation, "result") or annotation
    score = first(result, "score")
    if isinstance(score, str) and (number := loose.amount(score.removeprefix("-"))) is not None:
        score = -number if score.startswith("-") else number
    return label(annotation, "name"), first(result, "label") if score is None else score, first(result, "explanation")


KEYS = ("context.span_id", "context.trace_id", "span_kind", "attributes.input.value", "attributes.output.value")
FORMATS = [SpanFormat(name="Phoenix", keys=KEYS, recognises=recognises, spans=spans_of, together=stores.checked)]
