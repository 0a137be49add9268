"""The client of Error Hub."""

from typing import TYPE_CHECKING

from errorhub_client.errors import HubError, NotSignedIn, Refused, Unreachable

__all__ = ["Client", "HubError", "NotSignedIn", "Refused", "Unreachable"]

if TYPE_CHECKING:
    from errorhub_client.client import Client
else:

    def __getattr__(name: str) -> object:
        """pytest imports this package at every start, for its plugin, and should not wait for httpx."""
        if name != "Client":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from errorhub_client.client import Client

        return Client
