"""Binary content cannot be redacted, so it is replaced by a stub: its type, size and hash."""

import base64
import hashlib
import re

import filetype

from apps.core import charsets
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


def as_text(data: bytes) -> str | None:
    """The text in a file, or None when it is binary. Only Unicode counts, since a raw key can pass for Windows-1252."""
    found = charsets.decode(data, *charsets.UNICODE)
    return None if found is None or "\0" in str(found) or data.startswith(b"%PDF") else str(found)


def media_type(data: bytes) -> str:
    return filetype.guess_mime(data) or "application/octet-stream"


def from_base64(digits: str) -> bytes:
    """In either alphabet, and as far as it goes when a logger has cut it off."""
    digits = digits.rstrip("=")
    return base64.urlsafe_b64decode(digits[: -1 if len(digits) % 4 == 1 else None] + "==")


class Stubber:
    """Swaps base64 media in JSON for stubs, and counts them."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, value: Json) -> Json:
        if isinstance(value, str):
            has_long_word = len(value) >= MIN_BARE_BASE64 and max(map(len, value.split()), default=0) >= MIN_BARE_BASE64
            return ENCODED.sub(self._stub, value) if has_long_word or "base64," in value else value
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
        data = from_base64(digits)
        if as_text(data) is not None and not declared.startswith(MEDIA):
            return match[0]
        self.count += 1
        kind = declared or media_type(data)
        return f"[binary {kind}, {len(data)} bytes, sha256 {hashlib.sha256(data).hexdigest()}]"


def _looks_encoded(digits: str) -> bool:
    """A hex dump, a gene or a long number is made of base64's letters too, but not of both cases and digits."""
    return len(digits) >= MIN_BARE_BASE64 and all(re.search(kind, digits) for kind in ("[g-z]", "[G-Z]", "[0-9]"))
