"""Trace ids and users are the sender's text, so runs are found by keyed digests of them."""

import re

from apps.core import keys, locks

# OpenTelemetry's ids are written in either case, after 0x, or as a UUID.
HEX_ID = re.compile(r"(?:0x)?((?:[0-9a-f]-?){32})")


def key_of(project_id: int, trace_id: str) -> str:
    return keys.keyed_digest(spelling(trace_id).encode(errors="replace"), "trace", project_id)[:32]


def spelling(trace_id: str) -> str:
    """The same for all ways of writing one id."""
    hexadecimal = HEX_ID.fullmatch(trace_id.lower())
    return hexadecimal[1].replace("-", "") if hexadecimal else trace_id


def user_of(project_id: int, user: str) -> str:
    return keys.keyed_digest(user.encode(errors="replace"), "user", project_id)[:16]


def lock(key: str) -> None:
    """The first lock of every change to a run, and of an outcome that looks for one."""
    locks.lock("trace", key)
