"""Finds the first field in which a new request or result differs from the recorded one, volatile fields aside."""

import fnmatch
import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from errorhub_client.replay.apis.api import Place, conversation, mapping, parsed
from errorhub_client.replay.packing import shared_start
from errorhub_client.replay.tape import CREDENTIAL, Call, ReplayError, same
from errorhub_client.shapes import Json, JsonObject

# Providers make these anew for each reply, and agents send some of them back.
ALWAYS_VOLATILE = frozenset(
    {"tool_call_id", "tool_use_id", "call_id", "item_id", "previous_response_id", "system_fingerprint"}
    | {"encrypted_content", "thought_signature", "obfuscation", "prompt_cache_key", "service_tier", "inference_geo"}
    | {"request_id"}
)
# Common words, so they are volatile only in an object of the API's own, which one of the marks shows.
VOLATILE_IN_API = frozenset({"id", "created", "created_at", "completed_at", "signature", "usage", "timings"})
API_MARKS = frozenset({"object", "role", "choices", "function"})
API_TYPES = re.compile(r"message|reasoning|thinking|item_reference|\w*tool_use|\w+_call(_output)?")
# Below these is the agent's own data, in which an id is an order's or a user's.
PAYLOADS = frozenset({"arguments", "parsed", "parsed_arguments", "parsed_output", "tools"})

WHAT_A_FIX_CHANGES = "the system prompt, tools and settings"
SHOWN_BEFORE, SHOWN_AFTER = 30, 50  # characters around a difference
ABSENT = object()


@dataclass(frozen=True)
class Difference:
    place: Place
    recorded: Json
    new: Json

    def __str__(self) -> str:
        path = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in self.place).lstrip(".")
        old, new = ("nothing" if v is ABSENT else json.dumps(v, ensure_ascii=False) for v in (self.recorded, self.new))
        at = shared_start(old, new)
        return (
            f"differs{f' in {path}' if path else ''}: the tape has {_around(old, at)}, and now it is {_around(new, at)}"
        )


@dataclass(frozen=True)
class Volatile:
    """What a user names: a FIELD, the text in it that matches FIELD~REGEX, or any text that matches ~REGEX."""

    field: str
    text: re.Pattern[str] | None

    @classmethod
    def parse(cls, given: str) -> "Volatile":
        field, _, pattern = given.partition("~")
        if not (field.strip() or pattern):
            raise ReplayError(f"{given!r} names nothing volatile; write FIELD, FIELD~REGEX or ~REGEX.")
        try:
            return cls(re.sub(r"\[(\d*|\*)\]", "", field.strip()), re.compile(pattern) if pattern else None)
        except re.error as error:
            raise ReplayError(f"{pattern!r} is not a regular expression: {error}.") from None

    def covers(self, place: Place) -> bool:
        """A field is named by the end of its path. Text is looked for anywhere below the field."""
        endings = ["", ".*"] if self.text else [""]
        return not self.field or any(fnmatch.fnmatchcase(f".{_field(place)}", f"*.{self.field}{e}") for e in endings)


class Comparer:
    """With `changed`, only the conversation of a model's request is compared."""

    def __init__(self, volatile: Iterable[str] = (), changed: bool = False) -> None:
        self.changed, self._named = changed, {given: Volatile.parse(given) for given in volatile}
        self._ignored: set[str] = set()

    @property
    def ignored(self) -> list[str]:
        """What the user named, and the volatile fields that did differ."""
        return sorted({*self._ignored, *self._named, *[WHAT_A_FIX_CHANGES] * self.changed})

    def requests(self, recorded: Call, new: Call) -> Difference | None:
        requests = [call.request for call in (recorded, new)]
        if self.changed and recorded.kind == "model":
            requests = [conversation(request) for request in requests]
        return self._first(requests[0], requests[1], recorded.kind != "tool")

    def outcomes(self, recorded: Call, new: Call) -> Difference | None:
        """Without an error's fields, which hold such things as the id of a request."""
        if recorded.raised or new.raised:
            errors = [{"error": call.raised["text"]} if call.raised else {} for call in (recorded, new)]
            return self.values(errors[0], errors[1])
        if "agent" in (recorded.cut_by, new.cut_by):  # how much had come by then is chance
            return None
        results = [call.result for call in (recorded, new)]
        if self.changed and all(mapping(result).get("object") == "response" for result in results):
            results = [{"output": result.get("output")} for result in results]  # the rest echoes the request
        return self._first(results[0], results[1], recorded.kind != "tool")

    def values(self, recorded: Json, new: Json) -> Difference | None:
        return self._first(recorded, new, False)

    def _first(self, recorded: Json, new: Json, in_api: bool) -> Difference | None:
        ignored: set[str] = set()
        found = next(self._differences(recorded, new, (), in_api, ignored), None)
        if found is None:
            self._ignored |= ignored
        return found

    def _differences(self, old: Json, new: Json, place: Place, in_api: bool, ignored: set[str]) -> Iterator[Difference]:
        if place and any(not named.text and named.covers(place) for named in self._named.values()):
            return
        if old is ABSENT or new is ABSENT:
            yield Difference(place, old, new)
        elif same(old, new) or old == CREDENTIAL:
            return
        elif isinstance(old, dict) and isinstance(new, dict):
            yield from self._in_object(old, new, place, in_api, ignored)
        elif isinstance(old, list) and isinstance(new, list):
            for index, was, now in _pairs(old, new, self.changed and in_api and len(place) == 1):
                yield from self._differences(was, now, (*place, index), in_api, ignored)
        elif isinstance(old, str) and isinstance(new, str):
            yield from self._in_text(old, new, place, ignored)
        else:
            yield Difference(place, old, new)

    def _in_object(
        self, old: JsonObject, new: JsonObject, place: Place, in_api: bool, ignored: set[str]
    ) -> Iterator[Difference]:
        for key in old | new:
            if in_api and old.get(key) is None and new.get(key) is None:  # to an API, null is the same as no field
                continue
            was, now = old.get(key, ABSENT), new.get(key, ABSENT)
            if (in_api or (key == "tool_call_id" and not place)) and _is_volatile(key, old):
                ignored.update([_field((*place, key))] if was != now else [])
            else:
                is_payload = key in PAYLOADS or (key == "input" and "name" in old)
                yield from self._differences(was, now, (*place, key), in_api and not is_payload, ignored)

    def _in_text(self, old: str, new: str, place: Place, ignored: set[str]) -> Iterator[Difference]:
        """Arguments and tools' results are mostly JSON inside text, and its fields have paths too."""
        was, now = old, new
        for named in self._named.values():
            if named.text and named.covers(place):
                was, now = named.text.sub("…", was), named.text.sub("…", now)
        if _fits(was, now):
            return
        inner = [parsed(text) for text in (old, new)]
        if all(isinstance(value, dict | list) for value in inner):
            yield from self._differences(inner[0], inner[1], place, False, ignored)
        else:
            yield Difference(place, was, now)


def divergence(call: Call, how: str) -> str:
    return f"The call of {call.name} at step {call.position} diverged: {how}."


def _is_volatile(key: str, holder: JsonObject) -> bool:
    is_of_api = bool(holder.keys() & API_MARKS or API_TYPES.fullmatch(str(holder.get("type"))))
    is_of_stream = key == "index" and "function" in holder  # a streamed tool call keeps its number
    return key in ALWAYS_VOLATILE or (key in VOLATILE_IN_API and is_of_api) or is_of_stream


def _pairs(old: list[Json], new: list[Json], skips_nulls: bool) -> Iterator[tuple[int, Json, Json]]:
    """Each is numbered as on the tape."""
    recorded = [(index, item) for index, item in enumerate(old) if item is not None or not skips_nulls]
    given = iter([item for item in new if item is not None or not skips_nulls])
    for index, item in recorded:
        yield index, item, next(given, ABSENT)
    for index, item in enumerate(given, len(old)):
        yield index, ABSENT, item


def _fits(recorded: str, new: str) -> bool:
    """Where the tape left a credential out, any may stand."""
    if CREDENTIAL not in recorded:
        return recorded == new
    return bool(re.fullmatch(r"\S+?".join(map(re.escape, recorded.split(CREDENTIAL))), new))


def _field(place: Place) -> str:
    return ".".join(key for key in place if isinstance(key, str))


def _around(text: str, at: int) -> str:
    start, end = max(at - SHOWN_BEFORE, 0), at + SHOWN_AFTER
    return f"{'…' * (start > 0)}{text[start:end]}{'…' * (end < len(text))}"
