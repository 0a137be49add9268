"""`errorhub serve`: keeps Postgres, the web server and the workers running until it is told to stop."""

import contextlib
import errno
import http.client
import logging
import signal
import socket
import time
from collections.abc import Callable
from typing import NamedTuple

from django.conf import settings

from apps.core.errors import SetupError
from errorhub.runtime.children import Child
from errorhub.runtime.postgres import EmbeddedPostgres
from errorhub.runtime.warm_up import load_shared_models

CHECK_SECONDS = 1

logger = logging.getLogger(__name__)


class Address(NamedTuple):
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def local(self) -> "Address":
        return self._replace(host={"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host))


def listen(host: str, port: int, option: str = "--port") -> socket.socket:
    """Done first: a busy port is reported before any download, and early requests wait instead of being refused."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=socket.SOMAXCONN)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise SetupError(
                f"Port {port} is in use; stop what is using it, or choose another with {option}."
            ) from None
        raise SetupError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None


def free_address(host: str, port: int, option: str) -> Address:
    """For gRPC, which cannot be handed a socket."""
    with listen(host, port, option) as probe:
        return Address(*probe.getsockname()[:2])


def local_address(listener: socket.socket) -> str:
    return str(Address(*listener.getsockname()[:2]).local)


def interrupt_on_signals() -> None:
    """Make `kill` and a closed terminal unwind like Ctrl-C. A second signal must not cut that short."""
    signals = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signals.append(signal.SIGHUP)

    def interrupt(*_: object) -> None:
        for number in signals:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    for number in signals:
        signal.signal(number, interrupt)


def supervise(
    listener: socket.socket | None,
    postgres: EmbeddedPostgres | None,
    on_ready: Callable[[], None],
    workers: bool = True,
    grpc: Address | None = None,
) -> None:
    """Without a listener there is no web server."""
    load_shared_models()
    children: list[Child] = []
    try:
        if listener:
            inside, outside = (end.detach() for end in socket.socketpair(type=socket.SOCK_DGRAM))
            children.append(Child("web server", "web", [listener.fileno(), outside]))
            children.append(Child("bulk server", "webserver.bulk", [inside]))
        if grpc:
            children.append(Child("gRPC server", "grpc_server", [str(grpc)]))
        if workers:
            children.append(Child("worker cluster", "workers"))
            children.append(Child("notifier", "notifier"))
        if workers and settings.LLM_MODEL:
            children.append(Child("LLM worker cluster", "llm_workers"))
        ready = False
        while True:
            if not ready and (ready := (not listener or _answers(listener)) and (not grpc or _accepts(grpc))):
                on_ready()
            for child in children:
                child.revive()
            if postgres:
                try:
                    postgres.ensure_running()
                except SetupError as error:  # after a crash, its last processes may still be ending
                    logger.error("%s", error)
            time.sleep(CHECK_SECONDS if ready else CHECK_SECONDS / 10)
    finally:
        Child.stop_all(children)


def _answers(listener: socket.socket) -> bool:
    with contextlib.closing(http.client.HTTPConnection(local_address(listener), timeout=CHECK_SECONDS)) as client:
        try:
            client.request("GET", "/static/hub.css", headers={"Host": "localhost"})  # which is not logged
            return client.getresponse().status == 200
        except (OSError, http.client.HTTPException):
            return False


def _accepts(address: Address) -> bool:
    with contextlib.suppress(OSError), socket.create_connection(address.local, CHECK_SECONDS):
        return True
    return False
