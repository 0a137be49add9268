"""OTLP over HTTP, for traces. Every reply, an error too, is in the request's encoding."""

import json

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from google.protobuf import json_format
from google.protobuf.message import DecodeError, Message
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as service

from apps.core import bodies, compression, json_text
from apps.core.errors import Invalid, Refusal, Unreadable
from apps.core.types import Json
from apps.ingest.formats.readers import otlp
from apps.ingest.formats.reading import Reading
from apps.teams import throttle, tokens
from apps.teams.rights import Right
from apps.usecases.traces import TOO_LARGE, receive_spans

PROTOBUF, JSON = "application/x-protobuf", "application/json"


@csrf_exempt
def traces(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        return _reply(request, Status(message="This route takes POST."), 405)
    try:
        return _receive(request)
    except (OperationalError, InterfaceError):  # exporters retry a 503, and drop their spans after a 500
        return _reply(request, Status(message="The database does not answer."), 503)


def _receive(request: HttpRequest) -> HttpResponse:
    actor = tokens.authenticate(request.headers.get("Authorization", ""))
    if actor is None or actor.only_project is None:
        return _reply(request, Status(message="Send a token of this hub as `Authorization: Bearer TOKEN`."), 401)
    reading = Reading()
    try:
        throttle.count_request(actor.team)
        actor.require(Right.WRITE)
        document = _document(request)
        spans = list(otlp.spans_of(document, bodies.BODY, reading))
        turned_away = receive_spans(actor, actor.only_project, spans)
    except Refusal as refusal:
        status = 400 if isinstance(refusal, Invalid) else refusal.status
        return _reply(request, Status(message=refusal.detail), status, refusal.headers)
    reply = service.ExportTraceServiceResponse()
    if rejected := len(reading.refusals) + turned_away:
        reply.partial_success.rejected_spans = rejected
        reply.partial_success.error_message = TOO_LARGE if turned_away else reading.refusals[0].detail
    return _reply(request, reply)


@csrf_exempt
def unsupported(request: HttpRequest) -> HttpResponse:
    return _reply(request, Status(message="The hub takes traces only, at /otlp/v1/traces."), 404)


def _document(request: HttpRequest) -> Json:
    data = compression.inflate(bodies.read(request), bodies.BODY, compression.Budget())
    if _speaks_protobuf(request):
        try:
            data = json.dumps(json_format.MessageToDict(service.ExportTraceServiceRequest.FromString(data))).encode()
        except (DecodeError, json_format.Error):
            raise Unreadable("The request body is not an ExportTraceServiceRequest in protobuf.") from None
    document = json_text.parse(data, bodies.BODY)
    if not isinstance(document, dict) or (document and not document.keys() & set(otlp.RESOURCE_KEYS)):
        raise Invalid("The request body has no resourceSpans. Send other files to /api/v1/uploads.")
    return document


def _speaks_protobuf(request: HttpRequest) -> bool:
    return "protobuf" in (request.content_type or "")


def _reply(
    request: HttpRequest, message: Message, status: int = 200, headers: dict[str, str] | None = None
) -> HttpResponse:
    if _speaks_protobuf(request):
        return HttpResponse(message.SerializeToString(), PROTOBUF, status, headers=headers)
    return HttpResponse(json_format.MessageToJson(message, indent=None), JSON, status, headers=headers)
