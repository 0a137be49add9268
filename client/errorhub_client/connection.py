"""What every route needs: a signed-in connection, paging and waiting."""

import re
import time
from collections.abc import Iterator
from typing import Self
from urllib.parse import parse_qsl, urlsplit

from errorhub_client import credentials
from errorhub_client.errors import HubError, Unreachable
from errorhub_client.shapes import Json, JsonObject
from errorhub_client.transport import Transport, compressed, encoded

UNFINISHED = ("queued", "running")
LONG_POLL_SECONDS = 20

# A busy hub answers a long poll at once.
PAUSE_SECONDS = 0.2


class Connection:
    def __init__(
        self, url: str | None = None, token: str | None = None, *, timeout: float = 120, retries: int = 4
    ) -> None:
        self.url, token = credentials.resolve(url, token)
        self._long_poll = min(LONG_POLL_SECONDS, timeout / 2)
        self._transport = Transport(self.url, {"Authorization": f"Bearer {token}"}, timeout, retries)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._transport.close()

    def request(self, method: str, path: str, body: Json = None, **query: Json) -> Json:
        """Any route below /api/v1/."""
        content = None if body is None else compressed(encoded(body))
        return self._transport.send(method, f"/api/v1/{path.lstrip('/')}", content, query)

    def _pages(self, path: str, **query: Json) -> Iterator[Json]:
        while True:
            page = self.request("GET", path, **query)
            yield from page["results"]
            if not page["next"]:
                return
            query = dict(parse_qsl(urlsplit(page["next"]).query))  # behind a proxy, its host may not be ours

    def _follow(self, path: str, timeout: float | None) -> Json:
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while True:
            left = max(0, deadline - time.monotonic())
            state = self.request("GET", path, wait=min(self._long_poll, left))
            if state["status"] not in UNFINISHED:
                return state
            if time.monotonic() >= deadline:
                raise Unreachable(f"The hub is still working on {path} after {timeout:g} seconds.")
            time.sleep(PAUSE_SECONDS)


def as_id(name: str) -> str:
    """Also takes a link. Nothing else may become part of a path."""
    if found := re.fullmatch(r"(?:https?://\S+/)?([\w-]+)/?(?:[?#]\S*)?", name.strip(), re.ASCII):
        return found[1]
    raise HubError(f"{name[:80]!r} is not an id that the hub gave out.")


def given(**fields: Json) -> JsonObject:
    return {name: value for name, value in fields.items() if value is not None}
