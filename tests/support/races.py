"""Two changes on two real connections, interleaved at a chosen point. For tests with `transactional_db`."""

import threading
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from django.db import connection

from tests.support.hub import PATIENCE_SECONDS, eventually


class Race:
    """`start` runs one change until it returns from `pause_after`, an (object, name). It goes on after the block."""

    def __init__(self, pause_after):
        self._paused, self._resumed = threading.Event(), threading.Event()
        self._pool, self._futures, self._first = ThreadPoolExecutor(2), [], None
        original = getattr(*pause_after)

        def pausing(*args, **kwargs):
            result = original(*args, **kwargs)
            if threading.current_thread() is self._first and not self._paused.is_set():
                self._paused.set()
                assert self._resumed.wait(PATIENCE_SECONDS)
            return result

        self._patch = mock.patch.object(*pause_after, pausing)

    def __enter__(self):
        self._patch.start()
        return self

    def __exit__(self, *_):
        self._resumed.set()
        self._pool.shutdown()
        self._patch.stop()
        self.results = [future.result() for future in self._futures]

    def start(self, change):
        future = self._submit(change)
        eventually(lambda: self._paused.is_set() or future.done())
        assert self._paused.is_set(), f"it ended without reaching the pause: {future.result()}"

    def then(self, change):
        """Runs the other change until it ends, or waits for a lock that the first holds."""
        future = self._submit(change)
        eventually(lambda: future.done() or _someone_waits())

    def _submit(self, change):
        def on_its_own_connection():
            self._first = self._first or threading.current_thread()
            try:
                return change()
            finally:
                connection.close()

        self._futures.append(self._pool.submit(on_its_own_connection))
        return self._futures[-1]


def _someone_waits():
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'")
        return cursor.fetchone()
