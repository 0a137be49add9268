"""One whole request through Django, and its whole reply."""

import io
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple
from urllib.parse import unquote_to_bytes

from django.core.handlers.wsgi import WSGIHandler
from uvicorn._types import HTTPScope

from apps.core import allowance

Environ = dict[str, Any]


class Reply(NamedTuple):
    status: int
    headers: list[tuple[str, str]]
    body: bytes


def environ_of(scope: HTTPScope) -> Environ:
    """Without the body, so that it can be sent to another process as JSON."""
    (host, port), (client, _) = scope["server"] or ("localhost", 0), scope["client"] or ("", 0)
    environ = {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote_to_bytes(scope["raw_path"]).decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": host,
        "SERVER_PORT": str(port),
        "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
        "REMOTE_ADDR": client,
        "wsgi.url_scheme": scope["scheme"],
    }
    for name, value in scope["headers"]:
        if b"_" not in name:  # or X_Forwarded_For could pass for the header that a proxy sets
            key = name.decode("latin-1").upper().replace("-", "_")
            key = key if key in ("CONTENT_LENGTH", "CONTENT_TYPE") else f"HTTP_{key}"
            earlier = f"{environ[key]}{'; ' if key == 'HTTP_COOKIE' else ','}" if key in environ else ""
            environ[key] = earlier + value.decode("latin-1")
    return environ


def call(django: WSGIHandler, environ: Environ, body: bytes, allowed_bytes: int | None) -> Reply | None:
    """None if the body inflates past what is allowed here. Nothing has been changed by then."""
    started: list[Any] = []
    whole = environ | {"wsgi.input": io.BytesIO(body), "wsgi.errors": sys.stderr}
    try:
        with allowance.of(allowed_bytes):
            response: Iterable[bytes] = django(whole, lambda *given: started.extend(given))  # type: ignore[arg-type]
    except allowance.Outgrown:
        return None
    try:
        return Reply(int(started[0][:3]), started[1], b"".join(response))
    finally:
        response.close()  # type: ignore[attr-defined]
