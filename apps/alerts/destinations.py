"""Which addresses an alert may go to.

The check is an audit hook on `socket.connect`. It sees the address that is really dialled, whichever library dials it,
so neither a redirect nor a name that resolves differently the second time gets past it.
"""

import functools
import os
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address, ip_network
from typing import Any

from django.conf import settings

from apps.core.errors import Invalid

# For a whole attempt. A time-out on each read would let a receiver that answers byte by byte go on for ever.
DEADLINE_SECONDS = 15

NAT64 = IPv6Network("64:ff9b::/96")

REFUSAL = "The operator does not allow alerts to that address. ERRORHUB_ALERT_HOSTS lists the private ones that are."
TOO_SLOW = f"The receiver did not answer within {DEADLINE_SECONDS} seconds."


def is_allowed(name: str, address: str) -> bool:
    """`address` is one that `name` resolved to."""
    dialled = _unwrapped(ip_address(address.partition("%")[0]))
    if _is_listed(name) or any(dialled in network for network in _listed_networks()):
        return True
    is_site_local = isinstance(dialled, IPv6Address) and dialled.is_site_local
    return (
        settings.ALERT_PUBLIC
        and dialled.is_global
        and not (dialled.is_multicast or dialled.is_reserved or is_site_local)
    )


def require_allowed(name: str) -> None:
    """For a clear answer when a channel is made. A name that does not resolve yet is checked when it does."""
    if not (settings.ALERT_PUBLIC or _is_listed(name) or [*_listed_networks()]):  # no answer could be allowed
        raise Invalid(REFUSAL)
    try:
        found = [str(row[4][0]) for row in socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)]
    except UnicodeError:
        raise Invalid("The address has no valid host name.") from None
    except OSError:
        return
    if not any(is_allowed(name, address) for address in found):
        raise Invalid(REFUSAL)


def may_mail(address: str) -> bool:
    return settings.ALERT_PUBLIC or _is_listed(address.rpartition("@")[2])


@dataclass
class Attempt:
    name: str = ""  # that was looked up last
    sockets: list[socket.socket] = field(default_factory=list)
    was_refused: bool = False
    is_late: bool = False

    @property
    def obstacle(self) -> str | None:
        """Libraries wrap or swallow the error, so the cause is read from here."""
        return TOO_SLOW if self.is_late else REFUSAL if self.was_refused and not self.sockets else None

    def cut_off(self) -> None:
        self.is_late = True
        for each in self.sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)


_attempt: ContextVar[Attempt | None] = ContextVar("attempt", default=None)


@contextmanager
def guarded() -> Iterator[Attempt]:
    """Within it, this thread connects only to allowed addresses, and only until the deadline."""
    _install()
    token = _attempt.set(attempt := Attempt())
    timer = threading.Timer(DEADLINE_SECONDS, attempt.cut_off)
    timer.start()
    try:
        yield attempt
    finally:
        timer.cancel()
        _attempt.reset(token)
        for each in attempt.sockets:
            each.close()


@functools.cache
def _install() -> None:
    os.environ["no_proxy"] = "*"  # behind a proxy, the hub would see only the proxy's address
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("socket.getaddrinfo", "socket.connect") or (attempt := _attempt.get()) is None:
        return
    if event == "socket.getaddrinfo":
        attempt.name = str(arguments[0])
        return
    dialling, address = arguments
    if attempt.is_late:
        raise TimeoutError(TOO_SLOW)
    if not (isinstance(address, tuple) and is_allowed(attempt.name, address[0])):
        attempt.was_refused = True
        raise PermissionError(REFUSAL)
    attempt.sockets.append(dialling.dup())  # TLS takes the original's descriptor away


def _is_listed(name: str) -> bool:
    return name.lower().rstrip(".") in settings.ALERT_HOSTS


def _listed_networks() -> Iterator[Any]:
    for entry in settings.ALERT_HOSTS:
        with suppress(ValueError):  # it is a name
            yield ip_network(entry, strict=False)


def _unwrapped(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """An IPv6 address can stand for an IPv4 one."""
    if isinstance(address, IPv4Address):
        return address
    if address in NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address
