"""Binary content cannot be redacted, so it is replaced by a stub: its type, size and hash."""

import base64
import binascii
import hashlib
import re

from apps.core.types import Json

# Shorter base64 is more often a key or a signature than a file, and those are the redactor's business.
MIN_BARE_BASE64 = 1024

# In JSON inside a string, "/" may be escaped and a line break is "\n". Bare base64 is tried only where a run of its
# digits starts, which keeps the search linear.
_DIGITS = r"[A-Za-z0-9+/]+(?:\\/[A-Za-z0-9+/]*)*=*"
_LONG_RUN_STARTS = rf"(?:(?<![A-Za-z0-9+/\\])|(?<=\\[nrt]))(?=(?:[A-Za-z0-9+/]|\\/){{{MIN_BARE_BASE64}}})"
_DATA_URI = r"data:(?P<type>[\w.+-]{1,60}\\?/[\w.+-]{1,80})(?:;[\w.+=-]{1,60}){0,4};base64,"
ENCODED = re.compile(rf"{_DATA_URI}(?P<uri>(?:\\/)?{_DIGITS})|{_LONG_RUN_STARTS}(?P<bare>(?:\\/)?{_DIGITS})")
MEDIA = ("image/", "audio/", "video/", "font/", "application/pdf")
SIGNATURES = {
    b"\x89PNG": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF8": "image/gif",
    b"%PDF": "application/pdf",
    b"PK\x03\x04": "application/zip",
    b"\x1f\x8b": "application/gzip",
}
UNKNOWN = "application/octet-stream"


def as_text(data: bytes) -> str | None:
    """The text in a file, or None when it is binary."""
    if data.startswith(tuple(SIGNATURES)):
        return None
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        return None
    return None if "\0" in text else text


def media_type(data: bytes) -> str:
    return next((kind for signature, kind in SIGNATURES.items() if data.startswith(signature)), UNKNOWN)


class Stubber:
    """Swaps base64 media in JSON for stubs, and counts them."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, value: Json) -> Json:
        if isinstance(value, str):
            return ENCODED.sub(self._stub, value) if len(value) >= MIN_BARE_BASE64 or "base64," in value else value
        if isinstance(value, list):
            return [self(item) for item in value]
        if isinstance(value, dict):
            return {self(key): self(item) for key, item in value.items()}
        return value

    def _stub(self, match: re.Match[str]) -> str:
        digits = (match["uri"] or match["bare"]).replace("\\", "").rstrip("=")
        declared = (match["type"] or "").replace("\\", "").lower()
        if not declared and not _looks_encoded(digits):
            return match[0]
        try:
            data = base64.b64decode(digits + "==")
        except binascii.Error:  # cut off by a logger
            data = base64.b64decode(digits[:-1])
        if as_text(data) is not None and not declared.startswith(MEDIA):
            return match[0]
        self.count += 1
        kind = declared or media_type(data)
        return f"[binary {kind}, {len(data)} bytes, sha256 {hashlib.sha256(data).hexdigest()}]"


def _looks_encoded(digits: str) -> bool:
    """A hex dump, a gene or a long number is made of base64's letters too, but not of both cases and digits."""
    return len(digits) >= MIN_BARE_BASE64 and all(re.search(kind, digits) for kind in ("[g-z]", "[G-Z]", "[0-9]"))
