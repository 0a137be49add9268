"""Steps cut into passages of a line or a few, which a prompt can keep or leave out one by one."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from apps.core.text import as_text
from apps.incidents.roles import INSTRUCTIONS, REPORTS, USERS
from apps.incidents.shapes import Event, EventType

# A line, a sentence or a JSON record. The text decides where each ends, so a repeated text is cut in the same places.
PIECE = re.compile(r".{1,200}?(?:\n+|(?:\\n)+|[.!?] |[\u3002\uff01\uff1f]|[}\]], |\Z)|.{1,140}[,\s]|.{1,140}", re.S)
GAP = "[…]"
MIN_PASSAGE = 80
# A shorter repeat is often a fact of its own, such as the same status of another order.
MIN_REPEAT = 120
MIN_EXACT_REPEAT = 400  # in arguments and errors, which are hard to read in parts


class Part(Enum):
    ARGUMENTS = auto()
    ERROR = auto()
    REQUEST = auto()  # what the user said
    SPEECH = auto()  # what an agent said or thought
    REPORT = auto()  # what came back from a tool or the environment
    CONTEXT = auto()  # a system prompt, or whatever else was fed to a model


EXACT = (Part.ARGUMENTS, Part.ERROR)


@dataclass(eq=False, slots=True)
class Passage:
    position: int
    part: Part
    text: str  # GAP for the middle of a text that is too long to read
    before: int  # characters of its part
    after: int
    repeats: int | None = None  # the step that has the same words before it


def split(events: Mapping[int, Event], longest: Mapping[int, int]) -> list[Passage]:
    """In order. Of each part of a step, at most `longest` characters are read."""
    passages, repeats = [], _Repeats()
    for position, event in events.items():
        parts = _parts(event)
        passages += [] if parts else [Passage(position, Part.SPEECH, "", 0, 0)]
        for part, text in parts:
            allowed = longest[position]
            ends = [(0, len(text))]
            if len(text) > allowed:
                ends = [(0, allowed * 2 // 3), (len(text) - allowed // 3, len(text))]
            for offset, stop in ends:
                if offset:
                    passages.append(Passage(position, part, GAP, offset, offset))
                for words, origin in repeats.grouped(position, part, PIECE.findall(text, offset, stop)):
                    passages.append(Passage(position, part, words, offset, len(text) - offset - len(words), origin))
                    offset += len(words)
    return passages


def _parts(event: Event) -> list[tuple[Part, str]]:
    """Together they are the step's text."""
    speaker, kind = event.agent_name.lower(), event.event_type
    given = Part.ARGUMENTS if kind in (EventType.TOOL_CALL, EventType.TOOL_RESULT) else Part.CONTEXT
    if kind == EventType.ERROR:
        said = Part.ERROR
    elif speaker in INSTRUCTIONS:
        said = Part.CONTEXT
    elif speaker in USERS or kind == EventType.HUMAN_FEEDBACK:
        said = Part.REQUEST
    else:
        said = Part.REPORT if kind in REPORTS else Part.SPEECH
    if given is Part.CONTEXT and event.output is None and kind != EventType.LLM_CALL:
        given = said  # some formats have a step's words as its input
    values = ((given, event.input), (said, event.output), (Part.ERROR, event.error))
    parts = [(part, text) for part, value in values if (text := as_text(value))]
    return [*((part, f"{text}\n") for part, text in parts[:-1]), *parts[-1:]]


class _Repeats:
    """Finds the stretches of pieces that came before, as a compressor does."""

    def __init__(self) -> None:
        self.pieces: list[tuple[int, str]] = []
        self.first: dict[str, int] = {}

    def grouped(self, position: int, part: Part, pieces: list[str]) -> Iterator[tuple[str, int | None]]:
        """Each passage, with the step that it repeats."""
        start = len(self.pieces)
        self.pieces += [(position, piece.rstrip("\n")) for piece in pieces]
        for index in range(start, len(self.pieces)):
            self.first.setdefault(self.pieces[index][1], index)
        held, n = "", 0
        while n < len(pieces):
            origin, count = self._match(start + n)
            if len(same := "".join(pieces[n : n + count])) >= (MIN_EXACT_REPEAT if part in EXACT else MIN_REPEAT):
                yield from [(held, None)] if held else []
                yield same, origin
                held, n = "", n + count
                continue
            held, n = held + pieces[n], n + 1
            if len(held) >= MIN_PASSAGE or n == len(pieces):
                yield held, None
                held = ""

    def _match(self, index: int) -> tuple[int, int]:
        earlier = self.first[self.pieces[index][1]]
        origin, count = self.pieces[earlier][0], 0
        while earlier < index and index + count < len(self.pieces):
            if self.pieces[earlier + count] != (origin, self.pieces[index + count][1]):
                break
            count += 1
        return origin, count
