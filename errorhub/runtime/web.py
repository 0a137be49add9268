"""The web server: gunicorn's processes, on a socket that the supervisor opened."""

import resource
import socket
import sys

from django.conf import settings
from django.core.signals import request_finished
from gunicorn.app.base import BaseApplication

from apps.core.gc_tuning import collect_between_tasks
from errorhub.runtime.children import STOP_SECONDS
from errorhub.runtime.warm_up import load_models
from errorhub.runtime.webserver.connections import Worker
from errorhub.runtime.webserver.front import Front

# A process that shows no sign of life for this long is replaced. Loading the models on a slow disk must fit.
SILENCE_SECONDS = 180

# Many systems allow a process 1,024 or fewer until it asks. macOS gives no more than this.
OPEN_FILES = 10_240

# After each query, a thread waits this long for one that is parsing an upload. Python's own figure is 5 ms.
SWITCH_SECONDS = 0.0005


class WebServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, listener: int, door: int) -> None:
        self.listener, self.door = listener, door
        super().__init__()

    def load_config(self) -> None:
        options = {
            "bind": f"fd://{self.listener}",
            "proc_name": "errorhub",
            "workers": settings.WEB_PROCESSES,
            "worker_class": Worker,
            "keepalive": 5,
            "timeout": SILENCE_SECONDS,
            "graceful_timeout": STOP_SECONDS // 2,
            "post_worker_init": lambda worker: load_models(),
            "logconfig_dict": settings.LOGGING,
            "control_socket_disable": True,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> Front:
        request_finished.connect(collect_between_tasks)
        return Front(socket.socket(fileno=self.door))


def main(listener: int, door: int) -> None:
    """`door` leads to the bulk server."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= allowed < OPEN_FILES:
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(OPEN_FILES, most) if most > 0 else OPEN_FILES, most))
    sys.setswitchinterval(SWITCH_SECONDS)
    WebServer(listener, door).run()
