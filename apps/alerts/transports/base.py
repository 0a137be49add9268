from typing import NamedTuple, Protocol

from apps.alerts.messages import Message
from apps.alerts.models import Destination


class Result(NamedTuple):
    is_sent: bool
    said: str  # it is stored and shown, so it quotes neither the address nor the receiver
    is_final: bool = False  # the receiver wants no more
    retry_after: int = 0  # seconds


class Transport(Protocol):
    def accept(self, address: str) -> tuple[Destination, str]:
        """Also returns the name of the service. It refuses an address that will not do."""

    def send(self, destination: Destination, message: Message) -> Result:
        """It runs in a thread of its own, and may not use the database."""
