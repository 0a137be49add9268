"""A rule's patterns, on the engine that the hub uses. RE2 takes time that is linear in the text."""

import functools
from typing import Any

import re2

from errorhub_client.rules.values import PLACEHOLDER, masked

MAX_INSTRUCTIONS = 10_000  # the time is linear in these too


@functools.lru_cache(maxsize=256)
def compiled(pattern: str) -> Any:
    """Raises ValueError with the cause."""
    options = re2.Options()
    options.log_errors, options.never_capture = False, True
    try:
        found = re2.compile(pattern, options)
    except re2.error as error:
        raise ValueError(f"is not valid in RE2: {error.args[0].decode(errors='replace').partition(':')[0]}") from None
    if found.programsize > MAX_INSTRUCTIONS:
        raise ValueError("is too large once its repeats are spelled out")
    return found


def does_match(pattern: str, text: str) -> bool:
    return bool(compiled(pattern).search(masked(text)))


def may_match(pattern: str, text: str) -> bool:
    """What a placeholder hides is unknown, so it may."""
    return bool(compiled(pattern).search(text) or PLACEHOLDER.search(text))
