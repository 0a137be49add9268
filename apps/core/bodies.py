"""Request bodies: read into memory only, and never past the limit."""

from collections.abc import Iterable, Iterator
from urllib.parse import unquote
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.http import HttpRequest

from apps.core import compression, json_text, limits
from apps.core.errors import TooLarge, Unreadable
from apps.core.types import Json

MAX_FILE_NAME = 255
BODY = "The request body"

# Most clients send the whole body before they read the reply, and would see only a broken pipe.
DRAINED_REQUESTS_WORTH = 4


def read(request: HttpRequest) -> bytes:
    limit = limits.MAX_REQUEST_MB * limits.MB
    too_large = TooLarge(f"The request is larger than the limit of {limits.MAX_REQUEST_MB} MB.")
    encoding = request.headers.get("Content-Encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "x-gzip"):
        raise Unreadable("The only Content-Encoding that the hub reads is gzip.")
    declared = int(request.META.get("CONTENT_LENGTH") or 0)
    if declared > limit:
        raise too_large
    # Django reads a chunked body as empty, so that is taken from the server's own stream.
    stream = request.META["wsgi.input"] if "Transfer-Encoding" in request.headers else request
    try:
        body: bytes = stream.read(limit + 1)
    except OSError:
        raise Unreadable("The request body broke off before its end.") from None
    if len(body) > limit:
        raise too_large
    if len(body) < declared:
        raise Unreadable(f"The request body ended after {len(body):,} of its {declared:,} bytes.")
    return body


def read_json(request: HttpRequest, max_kb: int | None = None) -> Json:
    """Whatever the Content-Type says, because curl calls JSON a form unless told otherwise."""
    data = compression.inflate(read(request), BODY, compression.Budget())
    if max_kb and len(data) > max_kb * 1024:
        raise TooLarge(f"The request is larger than this route's limit of {max_kb:,} KB.")
    return json_text.parse(data, BODY)


def draining(application: WSGIApplication) -> WSGIApplication:
    """Send the reply, then discard what the client is still sending, so that an early refusal reaches it."""

    def drained(environ: WSGIEnvironment, start_response: StartResponse) -> Iterator[bytes]:
        response: Iterable[bytes] = application(environ, start_response)
        try:
            # Django leaves it to the server to drop the body of a reply to HEAD, and gunicorn warns each time.
            yield from [b""] if environ["REQUEST_METHOD"] == "HEAD" else response
        finally:
            getattr(response, "close", lambda: None)()
        for _ in range(DRAINED_REQUESTS_WORTH * limits.MAX_REQUEST_MB):
            try:
                if not environ["wsgi.input"].read(limits.MB):
                    break
            except OSError:
                break

    return drained


def file_name(request: HttpRequest) -> str:
    """Of the file that the body is. It comes percent-encoded in a header, since an address may be logged."""
    name = json_text.mend_text(unquote(request.headers.get("X-File-Name", "")))
    if len(name) > MAX_FILE_NAME:
        raise TooLarge(f"The file's name is longer than the limit of {MAX_FILE_NAME} characters.")
    return " ".join(name.split())
