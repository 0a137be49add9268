"""Every request repeats the conversation so far, so a tape stores each message once and refers to it by number."""

import bisect
import json

from errorhub_client.shapes import Json, JsonObject

SHORTEST_SHARED_START = 200  # characters


def shared_start(one: str, other: str) -> int:
    """How many characters both begin with."""
    return bisect.bisect(range(1, len(other) + 1), False, key=lambda length: not one.startswith(other[:length]))


class Packer:
    def __init__(self) -> None:
        # Each is JSON text, or [an earlier part, the length of its start that this one shares, the rest].
        self.parts: list[Json] = []
        self._numbers: dict[str, int] = {}
        self._latest: dict[tuple[str, int], str] = {}

    def pack(self, request: JsonObject) -> JsonObject:
        """A field becomes the number of a part, and a list becomes ranges of them."""
        return {
            name: self._ranges(name, value) if isinstance(value, list) else self._number(value, (name, 0))
            for name, value in request.items()
        }

    def _ranges(self, name: str, items: list[Json]) -> list[list[int]]:
        ranges: list[list[int]] = []
        for index, item in enumerate(items):
            number = self._number(item, (name, index))
            if ranges and ranges[-1][1] == number:
                ranges[-1][1] += 1
            else:
                ranges.append([number, number + 1])
        return ranges

    def _number(self, value: Json, slot: tuple[str, int]) -> int:
        """Some agents keep their whole history in one message, which grows."""
        text, before = json.dumps(value), self._latest.get(slot, "")
        if text not in self._numbers:
            shared = shared_start(before, text)
            self._numbers[text] = len(self.parts)
            self.parts.append(
                [self._numbers[before], shared, text[shared:]] if shared >= SHORTEST_SHARED_START else text
            )
        self._latest[slot] = text
        return self._numbers[text]


class Unpacker:
    """The requests share their messages, so none may be changed in place."""

    def __init__(self, parts: list[Json]) -> None:
        texts: list[str] = []
        for part in parts:
            texts.append(part if isinstance(part, str) else texts[part[0]][: part[1]] + part[2])
        self._values = [json.loads(text) for text in texts]

    def unpack(self, packed: JsonObject) -> JsonObject:
        return {
            name: [value for start, end in given for value in self._values[start:end]]
            if isinstance(given, list)
            else self._values[given]
            for name, given in packed.items()
        }
