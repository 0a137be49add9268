"""The bodies that one web process holds, from their first byte to their reply. Only bytes that have come count."""

from collections import Counter

from apps.core import bodies, limits
from apps.core.errors import TooLarge, TooMany
from errorhub.runtime.webserver.senders import STRANGER

# In bodies of the largest size: what all senders may hold together, and what one may.
LARGEST_IN_ALL, LARGEST_OF_ONE = 4, 2

# Whatever others hold, so that their uploads cannot stop a search or an exporter.
ASSURED_BYTES = 4 * limits.MB

# More than any form that can be sent without signing in.
STRANGER_KB = 256

PAUSE_SECONDS = 10


class Buffers:
    def __init__(self) -> None:
        self._held = Counter[str]()

    def take(self, sender: str, size: int) -> None:
        largest, own = limits.MAX_REQUEST_MB * limits.MB, self._held[sender] + size
        if own > LARGEST_OF_ONE * largest:
            limit = f"the limit of {LARGEST_OF_ONE * limits.MAX_REQUEST_MB} MB"
            raise TooMany(f"Your requests that are under way pass {limit} together; try again.", PAUSE_SECONDS)
        if own > ASSURED_BYTES and self._held.total() + size > LARGEST_IN_ALL * largest:
            raise TooMany("The hub is receiving too many large requests; try again.", PAUSE_SECONDS)
        self._held[sender] = own

    def give_back(self, sender: str, size: int) -> None:
        self._held -= Counter({sender: size})


def require_size(sender: str, size: int) -> None:
    bodies.require_size(size)
    if sender == STRANGER and size > STRANGER_KB * 1024:
        raise TooLarge(f"Without a token or a session, a request is held to a limit of {STRANGER_KB} KB.")
