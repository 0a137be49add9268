"""The web server: gunicorn with threads, on a socket that the supervisor opened."""

from wsgiref.types import WSGIApplication

from django.conf import settings
from django.core.signals import request_finished
from django.core.wsgi import get_wsgi_application
from gunicorn.app.base import BaseApplication

from apps.core.bodies import draining
from apps.core.gc_tuning import collect_between_requests
from errorhub.runtime.children import STOP_SECONDS
from errorhub.runtime.warm_up import load_models

# A process that shows no sign of life for this long is replaced. Loading the models on a slow disk must fit.
SILENCE_SECONDS = 180


class WebServer(BaseApplication):  # type: ignore[misc]
    def __init__(self, socket: int) -> None:
        self.socket = socket
        super().__init__()

    def load_config(self) -> None:
        options = {
            "bind": f"fd://{self.socket}",
            "proc_name": "errorhub",
            "workers": settings.WEB_PROCESSES,
            "threads": settings.WEB_THREADS,
            "worker_class": "gthread",
            "timeout": SILENCE_SECONDS,
            "graceful_timeout": STOP_SECONDS // 2,
            "post_worker_init": lambda worker: load_models(),
            "logconfig_dict": settings.LOGGING,
            "control_socket_disable": True,
        }
        for name, value in options.items():
            self.cfg.set(name, value)

    def load(self) -> WSGIApplication:
        request_finished.connect(collect_between_requests)
        return draining(get_wsgi_application())


def main(socket: int) -> None:
    WebServer(socket).run()
