"""Reads that run beside a request's own, on another connection.

Postgres can share one statement between cores, but the worker that it starts each time costs most of what it saves.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

from django.db import close_old_connections, connection

Result = TypeVar("Result")

# For the whole process. Each keeps a connection.
_threads = ThreadPoolExecutor(2, "side query")


def start(read: Callable[[], Result]) -> Future[Result]:
    """In a transaction it runs at once, since no other connection would see what that has written."""
    if not connection.in_atomic_block:
        return _threads.submit(copy_context().run, _on_a_live_connection, read)  # from the same replica
    done: Future[Result] = Future()
    done.set_result(read())
    return done


def _on_a_live_connection(read: Callable[[], Result]) -> Result:
    close_old_connections()  # as Django does around each request
    return read()
