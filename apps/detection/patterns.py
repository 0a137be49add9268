"""The patterns that users write. RE2 matches them in time that is linear in the text."""

import functools
import re
from typing import Any

import re2

# The time is also linear in the compiled pattern. `\pL`, any letter, takes 1,200 instructions.
MAX_INSTRUCTIONS = 10_000

SPACE = re.compile(r"\\s[+*?]?|\[ \][+*?]?")
ESCAPED = re.compile(r"\\(\W)|\[([^\]^\\])\]|\\[bBAzQE]")


@functools.lru_cache(maxsize=256)
def compiled(pattern: str) -> Any:
    """Raises ValueError with the cause."""
    options = re2.Options()
    options.log_errors, options.never_capture = False, True  # it would log the pattern
    try:
        found = re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace").partition(":")[0]
        if cause in ("invalid perl operator", "invalid escape sequence", "invalid named capture group"):
            cause += "; RE2 has no look-around and no back-references"
        raise ValueError(f"is not valid: {cause}") from None
    if found.programsize > MAX_INSTRUCTIONS:
        raise ValueError("is too large once its repeats are spelled out; write + or * in place of a high count")
    return found


def spelled_out(pattern: str) -> str:
    """Without its escapes, so that the redactor can see the address in `ana@example\\.com`."""
    return ESCAPED.sub(lambda found: found[1] or found[2] or "", SPACE.sub(" ", pattern))
