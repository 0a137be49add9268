"""The one place where bytes of an unknown encoding become text."""

from charset_normalizer import CharsetMatch, from_bytes

UNICODE = ("utf_8", "utf_16", "utf_32")  # the last two with a byte order mark
WINDOWS = "cp1252"


def decode(data: bytes, *encodings: str) -> CharsetMatch | None:
    """In whichever of these fits every byte, Unicode first. `str()` of the match is the text."""
    # No sample is scored for looking like prose: that takes valid UTF-8 with code or base64 for another encoding.
    return from_bytes(data, steps=1, chunk_size=0, cp_isolation=list(encodings), preemptive_behaviour=False).best()
