"""The two of OTLP's signals that the hub takes, whichever transport brings them."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2

from apps.core import bodies, json_text
from apps.core.errors import Invalid, Refusal, Unreadable
from apps.core.types import Json
from apps.gateways.otlp import field_count
from apps.ingest import span_batches
from apps.ingest.formats.readers import otlp
from apps.ingest.formats.reading import Reading
from apps.ingest.formats.spans.span import Span
from apps.ingest.span_batches import Batch
from apps.teams import throttle, tokens
from apps.teams.rights import Right
from apps.usecases.traces import TOO_LARGE, receive_spans


class Unauthenticated(Refusal):
    status = 401


@dataclass(frozen=True)
class Signal:
    service: str  # its name in gRPC
    request: type[Message]
    response: Callable[..., Message]
    rejected: str  # the field of a partial success that counts
    resource_keys: tuple[str, ...]
    spans: Callable[[Json, str, Reading], Iterator[Span]]


TRACES = Signal(
    "opentelemetry.proto.collector.trace.v1.TraceService",
    trace_service_pb2.ExportTraceServiceRequest,
    trace_service_pb2.ExportTraceServiceResponse,
    "rejected_spans",
    otlp.SPAN_RESOURCE_KEYS,
    otlp.spans_of,
)
LOGS = Signal(
    "opentelemetry.proto.collector.logs.v1.LogsService",
    logs_service_pb2.ExportLogsServiceRequest,
    logs_service_pb2.ExportLogsServiceResponse,
    "rejected_log_records",
    otlp.LOG_RESOURCE_KEYS,
    otlp.logs_of,
)


def export(signal: Signal, authorization: str, body: Callable[[], bytes], is_protobuf: bool) -> Message:
    """The body is read only once its sender is known."""
    actor = tokens.authenticate(authorization)
    if actor is None or actor.only_project is None:
        raise Unauthenticated("Send a token of this hub as `Authorization: Bearer TOKEN`.")
    throttle.count_request(actor.team)
    actor.require(Right.WRITE)
    reading = Reading()
    turned_away = receive_spans(actor, actor.only_project, _batches(signal, body(), is_protobuf, reading))
    if rejected := len(reading.refusals) + turned_away:
        cause = TOO_LARGE if turned_away else reading.refusals[0].detail
        return signal.response(partial_success={signal.rejected: rejected, "error_message": cause})
    return signal.response()


def _batches(signal: Signal, data: bytes, is_protobuf: bool, reading: Reading) -> list[Batch]:
    if is_protobuf:
        try:
            field_count.require_few(data, signal.request)
            request = signal.request.FromString(data)
            if isinstance(request, trace_service_pb2.ExportTraceServiceRequest):
                return span_batches.of_protobuf(request, bodies.BODY, reading)
            data = json.dumps(json_format.MessageToDict(request)).encode()
        except (DecodeError, json_format.Error):
            raise Unreadable(f"{bodies.BODY} is not an {signal.request.__name__} in protobuf.") from None
    document = json_text.parse(data, bodies.BODY)
    if not isinstance(document, dict) or (document and not document.keys() & set(signal.resource_keys)):
        raise Invalid(f"{bodies.BODY} has no {signal.resource_keys[0]}. Send other files to /api/v1/uploads.")
    return span_batches.of_spans(signal.spans(document, bodies.BODY, reading))
