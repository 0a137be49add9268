"""Processes that the supervisor runs. Each has a process group of its own, so it can be ended with all it forked.

They are forks of the supervisor, so that all of them share one copy of the models, and a restart need not load any.
"""

import contextlib
import importlib
import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Sequence

from django.db import connections

from apps.core.errors import SetupError

# Work in hand gets this long to finish. A job that is cut off is rolled back and runs again.
STOP_SECONDS = 10

# A child that dies this often, each time this soon after its start, will not recover by being restarted.
MAX_QUICK_DEATHS = 5
QUICK_SECONDS = 10

logger = logging.getLogger(__name__)


class Child:
    """Runs `main(*arguments)` of the module in this package that `part` names."""

    def __init__(self, name: str, part: str, arguments: Sequence[int | str] = ()) -> None:
        self.name = name
        self.part = part
        self.arguments = arguments
        self.quick_deaths = 0
        self._start()

    def _start(self) -> None:
        connections.close_all()  # a fork must not share them
        self.started = time.monotonic()
        self.process = multiprocessing.get_context("fork").Process(target=self._run, name=self.part)
        self.process.start()

    def _run(self) -> None:
        os.setpgid(0, 0)  # not a session of its own, since Linux heeds a process's niceness only within one
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # so that it may log to the terminal
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, signal.SIG_DFL)
        die_with_supervisor()
        importlib.import_module(f"errorhub.runtime.{self.part}").main(*self.arguments)

    def revive(self) -> None:
        if (code := self.process.exitcode) is None:
            return
        self._kill_group()
        crashed = code > 0 and time.monotonic() - self.started < QUICK_SECONDS  # not killed
        self.quick_deaths = self.quick_deaths + 1 if crashed else 0
        if self.quick_deaths == MAX_QUICK_DEATHS:
            raise SetupError(f"The {self.name} keeps stopping as soon as it starts; the log above says why.")
        logger.warning("The %s stopped with code %d; starting it again.", self.name, code)
        self._start()

    def _kill_group(self) -> None:
        self.process.kill()  # it may not have made its group yet
        if pid := self.process.pid:
            with contextlib.suppress(ProcessLookupError, PermissionError):  # macOS says the second of a dead group
                os.killpg(pid, signal.SIGKILL)
        self.process.join()

    @staticmethod
    def stop_all(children: Sequence["Child"]) -> None:
        deadline = time.monotonic() + STOP_SECONDS
        for child in children:
            child.process.terminate()
        for child in children:
            child.process.join(max(0, deadline - time.monotonic()))
            child._kill_group()


def die_with_supervisor() -> None:
    """Called in a child. A pipe to it closes when the supervisor is gone, even by SIGKILL."""

    def watch() -> None:
        if supervisor := multiprocessing.parent_process():
            supervisor.join()
            os.killpg(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


def name_process(title: str) -> None:
    """As gunicorn and django-q2 name theirs."""
    if sys.platform == "linux":
        from setproctitle import setproctitle

        setproctitle(title)
