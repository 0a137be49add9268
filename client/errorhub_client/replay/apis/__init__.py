"""The APIs whose conversations the client can read, one file for each."""

from errorhub_client.replay.apis.api import Act, Api
from errorhub_client.replay.apis.chat import Chat
from errorhub_client.replay.apis.messages import Messages
from errorhub_client.replay.apis.responses import Responses
from errorhub_client.shapes import Json

__all__ = ["APIS", "Act", "Api", "of_route", "of_stream"]

APIS: dict[str, Api] = {api.name: api for api in (Chat(), Responses(), Messages())}


def of_route(path: str, body: Json) -> Api | None:
    return next((api for api in APIS.values() if isinstance(body, dict) and api.serves(path, body)), None)


def of_stream(events: list[Json]) -> Api | None:
    first = events[0] if events else None
    return next((api for api in APIS.values() if isinstance(first, dict) and api.begins(first)), None)
