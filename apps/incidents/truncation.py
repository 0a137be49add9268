"""A stretch of a run, as much of it as a prompt has room for. Whatever is left out is marked in its place."""

import itertools
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from apps.core.text import counted, quoted
from apps.incidents import passages, worth
from apps.incidents.passages import GAP, Passage
from apps.incidents.shapes import Event, EventType

GAP_BYTES = len(GAP.encode())
LEFT_OUT_BYTES = len(quoted({"left_out": "steps 10000 to 10000"})) + 1
LEGEND = quoted({"shortened": f"{GAP} stands for text left out here, [as in step N] for text repeated from there."})
MARKS = re.compile(rf"{re.escape(GAP)}|\[as in step \d+\]")

# What the steps in focus share, and what the run's end gets, on top of a weight of 1. Their neighbours get a part.
FOCUS_WEIGHT, END_WEIGHT = 24, 1
# The guilty step is the earliest mistake, and much of what follows only works on with it.
START_WEIGHT, EARLY_STEPS = 1, 10

# These keep the work in proportion to the prompt, however large the run.
SHORTEST_LINE = 50
READ_PER_BYTE, MIN_READ = 20, 500_000
MAX_MISFITS = 200


@dataclass(frozen=True)
class Window:
    text: str
    shown: list[int]
    about: str


def fit(events: Sequence[Event], stretch: range, focus: Sequence[int], room: int, sought: str = "") -> Window:
    """`room` is in bytes. What is worth least goes first; the `focus` and the values in `sought` are worth more."""
    weights = _weights(stretch, focus, max(1, room // SHORTEST_LINE))
    texts = {position: events[position].text for position in weights}
    if len(texts) == len(stretch) and sum(map(len, texts.values())) <= room:
        lines = {position: _line(position, events[position], text) for position, text in texts.items()}
        if len((whole := _joined(lines, stretch)).encode()) <= room:
            return Window(whole, list(stretch), _about(stretch, len(stretch), 0))
    allowed = _fair_length([*map(len, texts.values())], max(MIN_READ, READ_PER_BYTE * room))
    longest = {position: max(allowed, room) if position in focus else allowed for position in texts}
    cut = passages.split({position: events[position] for position in texts}, longest)
    selection = _Selection(events, stretch, cut, room - len(LEGEND.encode()))
    shown = selection.texts(worth.of_passages(cut, weights, sought), focus)
    lines = {position: _line(position, events[position], text) for position, text in shown.items()}
    shortened = sum(text != texts[position] for position, text in shown.items())
    return Window(f"{LEGEND}\n{_joined(lines, stretch)}", sorted(lines), _about(stretch, len(lines), shortened))


def clipped(text: str, length: int) -> str:
    """Its start and its end, in at most `length` bytes of a prompt."""
    kept, short = len(text), text
    while kept and (size := len(quoted(short).encode())) > length:
        kept = kept * max(0, length - GAP_BYTES) // size
        short = f"{text[: kept * 2 // 3]}{GAP}{text[len(text) - kept // 3 :]}"
    return short


def _weights(stretch: range, focus: Sequence[int], most: int) -> dict[int, float]:
    """By position, of the `most` steps that weigh most."""
    anchors = [*((position, FOCUS_WEIGHT / len(focus)) for position in focus), (stretch[-1], END_WEIGHT)]
    weights = {
        p: 1 + START_WEIGHT / (1 + n / EARLY_STEPS) + max(weight / (1 + abs(p - at)) ** 2 for at, weight in anchors)
        for n, p in enumerate(stretch)
    }
    return {position: weights[position] for position in sorted(sorted(stretch, key=lambda p: -weights[p])[:most])}


def _fair_length(lengths: list[int], total: int) -> int:
    """The length to which the longest must be cut, for all to fit in `total`."""
    for n, length in enumerate(sorted(lengths)):
        if length > (share := total // (len(lengths) - n)):
            return share
        total -= length
    return max(lengths) + 1


class _Selection:
    """Takes passages, the worthiest first, and counts every byte that each adds to the prompt."""

    def __init__(self, events: Sequence[Event], stretch: range, cut: Sequence[Passage], room: int) -> None:
        self.events, self.stretch, self.cut, self.left = events, stretch, cut, room - LEFT_OUT_BYTES
        self.taken: dict[int, str] = {}  # by the passage's index
        self.steps: set[int] = set()

    def texts(self, worths: Sequence[float], focus: Collection[int]) -> dict[int, str]:
        """What is shown of each step."""
        offers = [(worths[n], n, text) for n, passage in enumerate(self.cut) if (text := _in_short(passage)) != GAP]
        # A step in focus may get its repeats in full after all, since the model is to quote it.
        offers += [
            (worths[n] * passages.MIN_PASSAGE / len(passage.text), n, passage.text)
            for n, passage in enumerate(self.cut)
            if passage.repeats is not None and passage.position in focus
        ]
        misfits = 0
        for _, n, text in sorted(offers, key=lambda offer: -offer[0]):
            misfits += not self._take(n, text)
            if misfits > MAX_MISFITS:
                break
        shown = dict.fromkeys(self.steps, "")
        for position, indexes in itertools.groupby(range(len(self.cut)), lambda n: self.cut[n].position):
            if position in shown:
                runs = itertools.groupby(indexes, self.taken.__contains__)
                shown[position] = "".join("".join(map(self.taken.__getitem__, ns)) if on else GAP for on, ns in runs)
        return shown

    def _take(self, n: int, text: str) -> bool:
        position, cost = self.cut[n].position, _size(text)
        if n in self.taken:
            cost -= _size(self.taken[n])
        else:  # it splits a gap, shortens one or closes one
            beside = [m for m in (n - 1, n + 1) if 0 <= m < len(self.cut) and self.cut[m].position == position]
            cost += GAP_BYTES * (sum(m not in self.taken for m in beside) - 1)
        if position not in self.steps:
            gaps = sum(p in self.stretch and p not in self.steps for p in (position - 1, position + 1)) - 1
            cost += len(_line(position, self.events[position], GAP).encode()) + 1 + LEFT_OUT_BYTES * gaps
        if cost > self.left:
            return False
        self.left -= cost
        self.taken[n] = text
        self.steps.add(position)
        return True


def _in_short(passage: Passage) -> str:
    if passage.repeats is None:
        return passage.text
    return GAP if passage.repeats == passage.position else f"[as in step {passage.repeats}]"


def _size(text: str) -> int:
    return len(quoted(text, "<").encode()) - len('""')


def _line(position: int, event: Event, text: str) -> str:
    kind = f"{event.event_type}{' (failed)' if event.error else ''}"
    named = {"agent": event.agent_name[:80]} | ({} if kind == EventType.AGENT_STEP else {"type": kind})
    return quoted({"step": position, **named, "text": text}, "<")


def _joined(lines: Mapping[int, str], stretch: range) -> str:
    parts, expected = [], stretch.start
    for position in [*sorted(lines), stretch.stop]:
        if position > expected:
            parts.append(quoted({"left_out": f"steps {expected} to {position - 1}"}))
        parts += [lines[position]] if position in lines else []
        expected = position + 1
    return "\n".join(parts)


def _about(stretch: range, shown: int, cut: int) -> str:
    losses = {"left out": len(stretch) - shown, "shortened": cut}
    lost = "".join(f", {counted(number, 'step')} {how}" for how, number in losses.items() if number)
    return f"Steps {stretch[0]} to {stretch[-1]}{lost}."
