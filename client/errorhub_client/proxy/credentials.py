"""Keeps credentials off the tape. Headers and URLs are never stored, so this is about those that a body repeats."""

import base64
import contextlib
import functools
import json
import os.path
import re
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

import httpx

from errorhub_client.replay.tape import CREDENTIAL
from errorhub_client.shapes import Json, JsonObject

SECRET_NAME = re.compile(
    r"(?:^|[_-])(?:(?:api)?key|token|secret|passw(?:or)?d|pwd|pat|auth(?:orization)?|credentials?|cookie|sig)$", re.I
)
HARMLESS_NAMES = re.compile(r"^(?:PWD|.*idempotency.key|prompt_cache_key|.*page_token|.*public_key)$", re.I)
CONTENT = ("messages", "input", "prompt", "system", "instructions")  # a key there may be a dictionary's
SHORTEST, SHORTEST_WORD, SHORTEST_IN_ERRORS = 7, 20, 4

PROVIDER_KEY = r"\bsk-(?=[\w-]*\d)[\w-]{20,}"
# Only errors are searched for these, since a model may rightly write a URL with a made-up password.
IN_ERRORS = re.compile(r"[\w-]{2,12}\*{3,}[\w-]{2,8}|(?<=://)[^\s/@]{1,200}(?=@)|(?<=[Bb]earer )[\w.~+/=-]{16,}")


class Credentials:
    """The secrets that the agent is known to have: from its environment, and from the requests that it sent."""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self._lock = threading.Lock()
        self._look_for([])
        self._secrets: set[str] = set()
        self._sent: set[str] = set()  # also those such as "ollama", which would be found in innocent text
        self._add(value for name, value in environment.items() if _is_secret_variable(name, value))
        self._add(
            found[1] for value in environment.values() if (found := re.search(r"://[^\s/:@]*:([^\s/@]+)@", value))
        )

    def learn(self, url: httpx.URL, headers: Iterable[tuple[str, str]], body: Json = None) -> None:
        found = {*_named(headers), *_named(url.params.multi_items()), url.password or url.username}
        if url.userinfo:
            found.add(base64.b64encode(f"{url.username}:{url.password}".encode()).decode())
        if isinstance(body, dict):
            found.update(_in_settings({key: value for key, value in body.items() if key not in CONTENT}))
        for value in list(found):
            scheme, _, token = value.partition(" ")
            if scheme.lower() == "basic":
                with contextlib.suppress(ValueError):
                    found.add(base64.b64decode(token).decode().partition(":")[2])
        self.add(*(re.sub(r"(?i)^(?:bearer|basic|token) +", "", value) for value in found))

    def add(self, *secrets: str) -> None:
        with self._lock:
            self._sent |= {secret for secret in secrets if len(secret) >= SHORTEST_IN_ERRORS}
        self._add(secrets)

    def hidden(self, value: Json, is_error: bool = False) -> Json:
        """A copy without them."""
        if isinstance(value, dict):
            return {self.hidden(key): self.hidden(item, is_error) for key, item in value.items()}
        if isinstance(value, list):
            return [self.hidden(item, is_error) for item in value]
        if not isinstance(value, str):
            return value
        value = self._hide(value)
        if is_error:
            for secret in self._sent - self._secrets:
                value = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", CREDENTIAL, value)
            value = IN_ERRORS.sub(CREDENTIAL, value)
        return value

    def hidden_in_request(self, request: JsonObject) -> JsonObject:
        """A setting that is named as a credential is hidden whatever it looks like."""
        kept: JsonObject = self.hidden({k: v if k in CONTENT else _without_named(v, k) for k, v in request.items()})
        return kept

    def hidden_in_stream(self, events: list[Json], is_error: bool) -> list[Json]:
        """A stream spells text out over many events, so each field is searched as the text that it adds up to."""
        events = json.loads(json.dumps(events))
        fields: dict[tuple[str, ...], list[tuple[JsonObject, str]]] = defaultdict(list)
        for event in events:
            for path, holder, key in _texts(event, ()):
                fields[path].append((holder, key))
        for pieces in fields.values():
            spans = [found.span() for found in self._pattern.finditer("".join(holder[key] for holder, key in pieces))]
            start = 0
            for holder, key in pieces if spans else []:
                holder[key], start = _cut(holder[key], start, spans), start + len(holder[key])
        return [self.hidden(event, is_error) for event in events]

    def _add(self, values: Iterable[str]) -> None:
        found = {value.strip() for value in values if _is_unmistakable(value.strip())}
        found |= {json.dumps(value)[1:-1] for value in found}  # as it stands in JSON inside text
        with self._lock:
            if not found <= self._secrets:
                self._secrets = self._secrets | found
                self._look_for(sorted(self._secrets, key=len, reverse=True))

    def _look_for(self, secrets: list[str]) -> None:
        """Each text is searched once, though every request repeats it."""
        self._pattern = re.compile("|".join([*map(re.escape, secrets), PROVIDER_KEY]))
        self._hide = functools.cache(functools.partial(self._pattern.sub, CREDENTIAL))


def _is_unmistakable(value: str) -> bool:
    """Local servers take any word for a key, and hiding that word everywhere would change the conversation."""
    is_mixed = re.search(r"\d", value) and re.search(r"\D", value)
    return len(value) >= (SHORTEST if is_mixed else SHORTEST_WORD)


def _is_secret(name: str) -> bool:
    return bool(SECRET_NAME.search(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))) and not HARMLESS_NAMES.match(name)


def _is_secret_variable(name: str, value: str) -> bool:
    """A KEY is as often a project's or a cache's, and a secret's variable may only name its file."""
    is_plain_key = name.upper().endswith("_KEY") and not re.search("API|SECRET|ACCESS|PRIVATE", name.upper())
    is_path = os.path.lexists(value)
    return _is_secret(name) and not is_path and not (is_plain_key and len(value) < SHORTEST_WORD)


def _named(pairs: Iterable[tuple[str, str]]) -> Iterator[str]:
    return (value for name, value in pairs if _is_secret(name))


def _in_settings(value: Json, name: str = "") -> Iterator[str]:
    """Such as the token for an MCP server that the provider is to call."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _in_settings(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _in_settings(item)
    elif isinstance(value, str) and _is_secret(name):
        yield value
    elif isinstance(value, str) and name.endswith("url"):
        with contextlib.suppress(httpx.InvalidURL):
            url = httpx.URL(value)
            yield from [url.password or url.username, *_named(url.params.multi_items())]


def _without_named(value: Json, name: str) -> Json:
    if isinstance(value, dict):
        is_headers = name.endswith("headers") and all(isinstance(item, str) for item in value.values())
        return {key: CREDENTIAL if is_headers else _without_named(item, key) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_named(item, "") for item in value]
    if isinstance(value, str) and name.endswith("url"):
        return IN_ERRORS.sub(CREDENTIAL, value)
    return CREDENTIAL if isinstance(value, str) and _is_secret(name) else value


def _texts(value: Json, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], JsonObject, str]]:
    if isinstance(value, list):
        for item in value:
            yield from _texts(item, path)
    elif isinstance(value, dict):
        path = (*path, str(value.get("index", value.get("output_index"))))
        for key, item in value.items():
            if isinstance(item, str):
                yield (*path, key), value, key
            else:
                yield from _texts(item, (*path, key))


def _cut(piece: str, start: int, spans: list[tuple[int, int]]) -> str:
    """`start` is the piece's place in the whole text. A secret's placeholder goes where the secret begins."""
    for first, end in reversed(spans):
        if first < start + len(piece) and end > start:
            piece = piece[: max(first - start, 0)] + CREDENTIAL * (first >= start) + piece[end - start :]
    return piece
