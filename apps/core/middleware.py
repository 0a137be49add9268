import logging
import time
from collections.abc import Callable
from typing import TypeAlias

from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse, JsonResponse

from apps.core import bodies

Handler: TypeAlias = Callable[[HttpRequest], HttpResponse]

READ_THEIR_OWN = ("/api/", "/otlp/", "/hf/")

logger = logging.getLogger("apps.access")


def access_log(get_response: Handler) -> Handler:
    """Logs the route's pattern, because a query string or a path can hold unredacted text."""

    def middleware(request: HttpRequest) -> HttpResponse:
        start = time.monotonic()
        response = get_response(request)
        route = f"/{request.resolver_match.route}" if request.resolver_match else "(no route)"
        log_access(request.method, route, response.status_code, start)
        return response

    return middleware


def log_access(method: str | None, route: str, status: int, start: float) -> None:
    took = round((time.monotonic() - start) * 1000)
    fields = {"method": method, "route": route, "status": status, "duration_ms": took}
    logger.info("%s %s %d %dms", *fields.values(), extra={"fields": fields})


def known_host(get_response: Handler) -> Handler:
    """Django answers an unknown Host header with a bare 400, which leaves an operator guessing."""

    def middleware(request: HttpRequest) -> HttpResponse:
        try:
            request.get_host()
        except DisallowedHost:
            detail = "The hub does not answer under this host name; its operator sets the name in ERRORHUB_URL."
            return JsonResponse({"code": "unknown_host", "detail": detail}, status=400)
        return get_response(request)

    return middleware


def whole_form(get_response: Handler) -> Handler:
    """A form whose body the web server refused must not pass for an empty one. Other routes ask for their bodies."""

    def middleware(request: HttpRequest) -> HttpResponse:
        refusal = request.META.get(bodies.REFUSAL)
        if refusal and not request.path.startswith(READ_THEIR_OWN):
            return HttpResponse(refusal.detail, "text/plain; charset=utf-8", refusal.status, headers=refusal.headers)
        return get_response(request)

    return middleware
