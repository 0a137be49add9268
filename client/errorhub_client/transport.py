"""HTTP with time-outs and retries. Every request may be repeated, because the hub stores the same thing once."""

import dataclasses
import gzip
import json
import re
from urllib.parse import urlsplit

import httpx
import tenacity

from errorhub_client.errors import HubError, NotSignedIn, Refused, Unreachable
from errorhub_client.shapes import Json, JsonObject

TRY_AGAIN = {429, 502, 503, 504}
LONGEST_PAUSE_SECONDS = 60
BACK_OFF = tenacity.wait_exponential(0.125) + tenacity.wait_random_exponential(0.125)
CONNECT_SECONDS = 10
LOOPBACK = ("localhost", "127.0.0.1", "::1")

# A smaller body fits in a few packets as it is.
COMPRESS_FROM_BYTES = 16_384
COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ", b"PK")

NO_ROUTE = "There is no such route"
ADDRESS = re.compile(" at 0x[0-9a-fA-F]+>")


class Transport:
    def __init__(self, url: str, headers: dict[str, str], timeout: float, retries: int) -> None:
        self.url = url
        self._retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Unreachable) | tenacity.retry_if_result(_is_busy),
            wait=_pause,
            stop=tenacity.stop_after_attempt(retries + 1),
            retry_error_callback=lambda last: last.outcome and last.outcome.result(),
        )
        self._http = httpx.Client(
            base_url=url,
            headers=headers,
            timeout=httpx.Timeout(timeout, connect=min(timeout, CONNECT_SECONDS)),
            trust_env=urlsplit(url).hostname not in LOOPBACK,  # a proxy cannot reach this machine's loopback
        )

    def close(self) -> None:
        self._http.close()

    def send(
        self,
        method: str,
        path: str,
        content: bytes | None = None,
        query: JsonObject | None = None,
        headers: dict[str, str] | None = None,
    ) -> Json:
        url = httpx.URL(path).copy_merge_params({k: v for k, v in (query or {}).items() if v is not None})
        request = self._http.build_request(method, url, content=content, headers=headers)
        return self._answer(self._retrying(self._once, request))

    def _once(self, request: httpx.Request) -> httpx.Response:
        try:
            return self._http.send(request)
        except httpx.RequestError as error:
            raise Unreachable(f"{self.url} does not answer: {str(error) or type(error).__name__}") from error

    def _answer(self, response: httpx.Response) -> Json:
        status = response.status_code
        if response.has_redirect_location:  # following it would hand the token on
            raise HubError(f"{self.url} redirects to {response.headers['Location']}; use that address.")
        try:
            body = response.json() if response.content else None
        except ValueError:
            if response.is_success:
                raise HubError(f"{self.url} does not answer in JSON; check the address.") from None
            body = None
        if response.is_success:
            return body
        error = body if isinstance(body, dict) else {}
        providers = error["error"].get("message") if isinstance(error.get("error"), dict) else None
        detail = str(error.get("detail") or providers or f"{self.url} answered {status} {response.reason_phrase}.")
        if status == 401:
            raise NotSignedIn(detail)
        if status in TRY_AGAIN and "code" not in error:  # from a proxy
            raise Unreachable(detail)
        if status == 404 and detail.startswith(NO_ROUTE):
            detail += " The hub may be older than this client."
        raise Refused(status, str(error.get("code", "")), detail)


def _is_busy(response: httpx.Response) -> bool:
    return response.status_code in TRY_AGAIN


def _pause(last: tenacity.RetryCallState) -> float:
    asked = last.outcome.result().headers.get("Retry-After", "") if last.outcome and not last.outcome.failed else ""
    return min(int(asked) if asked.isdecimal() else BACK_OFF(last), LONGEST_PAUSE_SECONDS)


def encoded(value: Json) -> bytes:
    """Bytes stay as they are. Anything else is JSON, and may hold pydantic models such as AgentDebugX's."""
    return value if isinstance(value, bytes) else json.dumps(value, default=plain).encode()


def compressed(data: bytes) -> bytes:
    """The hub tells gzip by its first bytes, so this needs no header."""
    if len(data) < COMPRESS_FROM_BYTES or data.startswith(COMPRESSED):
        return data
    return gzip.compress(data, compresslevel=4, mtime=0)


def plain(value: object) -> Json:
    """For `json.dumps`, which asks this about what it does not know."""
    if isinstance(value, type):  # such as the model that a reply is to be parsed into
        return f"{value.__module__}.{value.__qualname__}"
    if dump := getattr(value, "model_dump", None):
        return dump(mode="json")
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, set | frozenset):  # its order differs between processes, as does an object's address
        return sorted(value, key=repr)
    if as_list := getattr(value, "tolist", None):  # NumPy's arrays and numbers
        return as_list()
    return isoformat() if (isoformat := getattr(value, "isoformat", None)) else ADDRESS.sub(">", str(value))
