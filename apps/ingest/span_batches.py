"""The spans of one trace that one request brought, in the form in which they wait. A later release must still read it.

Protobuf is only sorted by trace when it arrives. It is read once, by the worker that makes the run.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1 import trace_pb2
from pydantic import TypeAdapter

from apps.core import limits
from apps.core.errors import Invalid, TooLarge
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.spans import protobuf
from apps.ingest.formats.spans.span import NO_IDS, RESOURCE_PREFIXES, Span
from apps.runs import identity

PROTOBUF = b"P"  # JSON starts with a bracket

_as_json = TypeAdapter(list[Span])


class Place(NamedTuple):
    parent: str | None
    is_entry: bool


@dataclass(frozen=True)
class Batch:
    trace_id: str
    count: int
    has_root: bool
    payload: bytes


@dataclass
class _Gathered:
    request: ExportTraceServiceRequest = field(default_factory=ExportTraceServiceRequest)
    places: dict[str, Place] = field(default_factory=dict)
    count: int = 0


def of_spans(spans: Iterable[Span]) -> list[Batch]:
    by_trace: dict[str, list[Span]] = defaultdict(list)
    for span in spans:
        by_trace[identity.spelling(span.trace_id)].append(span)
        _require_few(len(by_trace))
    return [
        Batch(trace_id, len(own), has_root(own), _as_json.dump_json(own, exclude_defaults=True))
        for trace_id, own in by_trace.items()
    ]


def of_protobuf(request: ExportTraceServiceRequest, name: str, reading: Reading) -> list[Batch]:
    by_trace: dict[str, _Gathered] = defaultdict(_Gathered)
    number = 0
    for resource in request.resource_spans:
        kept = [pair for pair in resource.resource.attributes if pair.key.strip().startswith(RESOURCE_PREFIXES)]
        for group in resource.scope_spans:
            copies: dict[str, trace_pb2.ScopeSpans] = {}
            for number, span in enumerate(group.spans, number + 1):  # noqa: B020
                trace_id, span_id = protobuf.id_of(span.trace_id), protobuf.id_of(span.span_id)
                if not (trace_id and span_id):
                    reading.refuse(Invalid(f"{name}, span {number} {NO_IDS}"))
                    continue
                trace = by_trace[trace_id]
                if trace_id not in copies:
                    _require_few(len(by_trace))
                    holder = trace.request.resource_spans.add(resource={"attributes": kept})
                    copies[trace_id] = holder.scope_spans.add(scope={"name": group.scope.name})
                copies[trace_id].spans.append(span)
                trace.places[span_id] = Place(protobuf.id_of(span.parent_span_id), protobuf.is_entry(span))
                trace.count += 1
    return [
        Batch(trace_id, trace.count, _has_root(trace.places), PROTOBUF + trace.request.SerializeToString())
        for trace_id, trace in by_trace.items()
    ]


def spans_in(payload: bytes) -> list[Span]:
    if payload.startswith(PROTOBUF):
        return list(protobuf.spans_of(ExportTraceServiceRequest.FromString(payload[len(PROTOBUF) :])))
    return _as_json.validate_json(payload)


def has_root(spans: Iterable[Span]) -> bool:
    return _has_root({span.span_id: Place(span.parent_id, span.is_entry) for span in spans if not span.is_log})


def _has_root(places: dict[str, Place]) -> bool:
    return any(parent is None or (is_entry and parent not in places) for parent, is_entry in places.values())


def _require_few(traces: int) -> None:
    if traces > limits.MAX_ARCHIVE_MEMBERS:
        raise TooLarge(f"The request holds more traces than the limit of {limits.MAX_ARCHIVE_MEMBERS:,}.")
