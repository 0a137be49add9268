"""Every error is `{"code", "detail"}`."""

import logging
from typing import Any

from django.core.exceptions import ValidationError
from django.db import InterfaceError, OperationalError
from django.http import Http404, HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework.exceptions import APIException, AuthenticationFailed, MethodNotAllowed
from rest_framework.response import Response

from apps.core import disk
from apps.core.errors import Refusal
from apps.redaction.errors import RedactionFailed

logger = logging.getLogger(__name__)


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    match error:
        case Refusal():
            return _reply(error.status, error.code, error.detail, error.headers)
        case Http404():
            return _reply(404, "not_found", "There is nothing with this id that your team may see.")
        case RedactionFailed():
            logger.error("%s", error)
            return _reply(503, "redaction_failed", "The text could not be redacted, so nothing was stored; try again.")
        case OperationalError() | InterfaceError():
            refusal = disk.refusal_for(error)
            logger.warning("%s", refusal)
            return handle(refusal, context)
        case AuthenticationFailed():
            return _reply(401, "unauthorized", str(error.detail), {"WWW-Authenticate": "Bearer"})
        case MethodNotAllowed():
            return _reply(405, "method_not_allowed", f"This route takes {', '.join(context['view'].allowed_methods)}.")
        case ValidationError():
            return _reply(422, "invalid", f"The query string: {' '.join(error.messages)}")
        case APIException():
            return _reply(error.status_code, error.default_code, str(error.detail))
    return None


@csrf_exempt
def no_such_route(request: HttpRequest) -> JsonResponse:
    detail = "There is no such route. Routes have no trailing slash, and /api/docs lists them."
    return JsonResponse({"code": "not_found", "detail": detail}, status=404)


def server_error() -> JsonResponse:
    return JsonResponse({"code": "server_error", "detail": "The hub failed; its log says where."}, status=500)


def _reply(status: int, code: str, detail: str, headers: dict[str, str] | None = None) -> Response:
    return Response({"code": code, "detail": detail}, status=status, headers=headers)
