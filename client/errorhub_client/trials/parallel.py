"""Threads for trials, which all end when the main thread is interrupted."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

# A cancelled CI job and a closed terminal. Like Ctrl-C, they do not reach an agent, which has a session of its own.
SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

_worker = threading.local()


@contextlib.contextmanager
def pool(jobs: int) -> Iterator[ThreadPoolExecutor]:
    """If the block raises, as on Ctrl-C, the trials that wait are dropped and those that run are ended."""
    stopping = threading.Event()
    executor = ThreadPoolExecutor(jobs, "trial", lambda: setattr(_worker, "stopping", stopping))
    with _signals_as_interrupts():
        try:
            yield executor
            executor.shutdown()
        finally:
            stopping.set()
            executor.shutdown(cancel_futures=True)


def raise_if_interrupted() -> None:
    """Python interrupts only the main thread, so whatever waits in a pool's thread must ask."""
    if hasattr(_worker, "stopping") and _worker.stopping.is_set():
        raise KeyboardInterrupt


@contextlib.contextmanager
def _signals_as_interrupts() -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    unhandled = [number for number in SIGNALS if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in unhandled:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in unhandled:
            signal.signal(number, signal.SIG_DFL)
