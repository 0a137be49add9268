"""OTLP over HTTP. Every reply, an error too, is in the request's encoding."""

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from google.protobuf import json_format
from google.protobuf.message import Message
from google.rpc.status_pb2 import Status

from apps.core import bodies, compression, disk
from apps.core.errors import Invalid, Refusal
from apps.gateways.otlp import signals
from apps.gateways.otlp.signals import Signal

PROTOBUF, JSON = "application/x-protobuf", "application/json"


@csrf_exempt
def export(request: HttpRequest, signal: Signal) -> HttpResponse:
    def body() -> bytes:
        return compression.inflate(bodies.read(request), bodies.BODY, compression.Budget())

    if request.method != "POST":
        return _reply(request, Status(message="This route takes POST."), 405)
    try:
        authorization = request.headers.get("Authorization", "")
        return _reply(request, signals.export(signal, authorization, body, _speaks_protobuf(request)))
    except Refusal as refusal:
        status = 400 if isinstance(refusal, Invalid) else refusal.status
        return _reply(request, Status(message=refusal.detail), status, refusal.headers)
    except (OperationalError, InterfaceError) as error:  # exporters retry a 503, and drop their spans after a 500
        return _reply(request, Status(message=disk.refusal_for(error).detail), 503)


@csrf_exempt
def unsupported(request: HttpRequest) -> HttpResponse:
    return _reply(request, Status(message="The hub takes only /otlp/v1/traces and /otlp/v1/logs."), 404)


def _speaks_protobuf(request: HttpRequest) -> bool:
    return "protobuf" in (request.content_type or "")


def _reply(
    request: HttpRequest, message: Message, status: int = 200, headers: dict[str, str] | None = None
) -> HttpResponse:
    if _speaks_protobuf(request):
        return HttpResponse(message.SerializeToString(), PROTOBUF, status, headers=headers)
    return HttpResponse(json_format.MessageToJson(message, indent=None), JSON, status, headers=headers)
