"""The process that turns events into messages and sends them. Any number can share one database."""

import logging
import time
from collections.abc import Callable
from concurrent import futures
from functools import partial

from django.db import InterfaceError, OperationalError, connection

from apps.usecases import alerts
from apps.usecases.deliveries import Courier
from errorhub.runtime.children import name_process
from errorhub.runtime.warm_up import wait_for_database

TICK_SECONDS = 1
WATCH_SECONDS = 60

logger = logging.getLogger(__name__)


def main() -> None:
    name_process("errorhub notifier")
    wait_for_database()
    courier, watched_at = Courier(), float("-inf")
    unwatched: list[int] = []
    while True:
        if not unwatched and time.monotonic() - watched_at > WATCH_SECONDS:
            watched_at = time.monotonic()
            _try(alerts.queue_digests)
            _try(lambda: unwatched.extend(alerts.watched_projects()))
        if unwatched:  # one at a time, so that messages need not wait for all
            _try(partial(alerts.watch_rates, unwatched.pop()))
        for step in (_dispatch_ready, courier.record_finished, courier.start_due):
            _try(step)
        if courier.under_way and not unwatched:
            futures.wait(courier.under_way, TICK_SECONDS, futures.FIRST_COMPLETED)
        elif not unwatched:
            time.sleep(TICK_SECONDS)


def _dispatch_ready() -> None:
    for team, project in alerts.ready_projects():
        _try(partial(alerts.dispatch, team, project))


def _try(step: Callable[[], None]) -> None:
    """A fault in one must not stop the others."""
    try:
        step()
    except (OperationalError, InterfaceError):
        logger.warning("The database does not answer.")
        connection.close()
        time.sleep(TICK_SECONDS)
    except Exception:
        logger.exception("Could not work on alerts.")
        time.sleep(TICK_SECONDS)
