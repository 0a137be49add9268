"""Long polling that cannot use up the web threads."""

import threading
import time
from collections.abc import Callable

from django.conf import settings

from apps.core import limits

FIRST_PAUSE_SECONDS = 0.02
LONGEST_PAUSE_SECONDS = 0.2

# Half of a process's threads may wait. Any further request is answered at once, and its client asks again.
_seats = threading.BoundedSemaphore(settings.WEB_THREADS // 2)

_may_wait = True


def stop_waiting() -> None:
    """For a process that has one request, when another needs its place."""
    global _may_wait
    _may_wait = False


def wait_until(done: Callable[[], bool], seconds: float) -> None:
    if seconds <= 0 or not _seats.acquire(blocking=False):
        return
    try:
        deadline, pause = time.monotonic() + min(seconds, limits.MAX_WAIT_SECONDS), FIRST_PAUSE_SECONDS
        while _may_wait and not done() and (left := deadline - time.monotonic()) > 0:
            time.sleep(min(pause, left))
            pause = min(pause * 1.3, LONGEST_PAUSE_SECONDS)
    finally:
        _seats.release()
