"""Webhooks, signed as Standard Webhooks specifies."""

import base64
import json
import secrets
from http import HTTPStatus

import requests
import standardwebhooks
import urllib3
from django.utils import timezone

from apps.alerts import destinations
from apps.alerts.messages import Message
from apps.alerts.models import Destination
from apps.alerts.transports.base import Result
from apps.core.errors import Invalid


class Webhook:
    def accept(self, address: str) -> tuple[Destination, str]:
        if not (host := _host(address)):
            raise Invalid("A webhook's address must be a URL that starts with https:// or http://.")
        destinations.require_allowed(host)
        return Destination(address, f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"), "Webhook"

    def send(self, destination: Destination, message: Message) -> Result:
        body, now = json.dumps(message.as_json()).encode(), timezone.now()
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "errorhub",
            "webhook-id": message.id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": standardwebhooks.Webhook(destination.secret).sign(message.id, now, body),
        }
        with destinations.guarded() as attempt:
            try:
                with requests.post(
                    destination.address,
                    body,
                    headers=headers,
                    timeout=destinations.DEADLINE_SECONDS,
                    allow_redirects=False,
                    stream=True,  # the answer's body is never read
                ) as reply:
                    return Result(False, destinations.TOO_SLOW) if attempt.is_late else _result(reply)
            except requests.RequestException as error:
                return Result(False, attempt.obstacle or _cause(error))


def _host(address: str) -> str | None:
    """As the library that will dial it reads it."""
    try:
        parsed = urllib3.util.parse_url(address)
    except ValueError:
        return None
    return parsed.host.strip("[]") if parsed.host and parsed.scheme in ("http", "https") else None


def _result(reply: requests.Response) -> Result:
    status, pause = reply.status_code, reply.headers.get("Retry-After", "")
    said = f"The receiver answered {status}."
    if reply.is_redirect:
        said += " Redirects are not followed, so give the final address."
    if status == HTTPStatus.GONE:
        return Result(False, f"{said} So the channel is turned off.", is_final=True)
    return Result(200 <= status < 300, said, retry_after=int(pause) if pause.isdecimal() and len(pause) < 6 else 0)


def _cause(error: requests.RequestException) -> str:
    if isinstance(error, requests.Timeout):
        return destinations.TOO_SLOW
    if isinstance(error, requests.exceptions.SSLError):
        return "The receiver's TLS certificate could not be verified."
    return "The receiver could not be reached, or hung up."
