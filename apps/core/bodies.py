"""Request bodies: read into memory only, and never past the limit."""

from urllib.parse import unquote

from django.http import HttpRequest

from apps.core import compression, json_text, limits
from apps.core.errors import TooLarge, Unreadable
from apps.core.types import Json

MAX_FILE_NAME = 255
BODY = "The request body"

# Where the web server says why it did not take the body.
REFUSAL = "errorhub.refusal"


def read(request: HttpRequest, max_kb: int | None = None) -> bytes:
    encoding = request.headers.get("Content-Encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "x-gzip"):
        raise Unreadable("The only Content-Encoding that the hub reads is gzip.")
    declared = int(request.META.get("CONTENT_LENGTH") or 0)
    require_size(declared, max_kb)
    require_whole(request)
    return request.read(declared)


def require_size(size: int, max_kb: int | None = None) -> None:
    if size > limits.MAX_REQUEST_MB * limits.MB:
        raise TooLarge(f"The request is larger than the limit of {limits.MAX_REQUEST_MB} MB.")
    if max_kb and size > max_kb * 1024:
        raise TooLarge(f"The request is larger than this route's limit of {max_kb:,} KB.")


def require_whole(request: HttpRequest) -> None:
    if refusal := request.META.get(REFUSAL):
        raise refusal


def read_json(request: HttpRequest, max_kb: int | None = None) -> Json:
    """Whatever the Content-Type says, because curl calls JSON a form unless told otherwise."""
    data = compression.inflate(read(request, max_kb), BODY, compression.Budget(), max_kb and max_kb * 1024)
    if max_kb:
        require_size(len(data), max_kb)
    return json_text.parse(data, BODY)


def file_name(request: HttpRequest) -> str:
    """Of the file that the body is. It comes percent-encoded in a header, since an address may be logged."""
    name = json_text.mend_text(unquote(request.headers.get("X-File-Name", "")))
    if len(name) > MAX_FILE_NAME:
        raise TooLarge(f"The file's name is longer than the limit of {MAX_FILE_NAME} characters.")
    return " ".join(name.split())
