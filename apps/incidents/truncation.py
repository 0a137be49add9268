"""A stretch of a run, as much of it as a prompt has room for. Whatever is left out is marked in its place."""

from collections.abc import Sequence
from dataclasses import dataclass

from apps.core.text import counted, quoted
from apps.incidents.shapes import Event

# Steps are shortened down to the last of these before any is left out. Those in focus stay a few times as long.
STEP_LENGTHS = (50_000, 20_000, 8000, 4000, 2000, 1200, 700, 400)
FOCUS_FACTOR = 4
GAP_BYTES = 50


@dataclass(frozen=True)
class Window:
    text: str
    shown: list[int]
    about: str


def fit(events: Sequence[Event], stretch: range, focus: Sequence[int], room: int) -> Window:
    """`room` is in bytes. When steps must go, those near the focus and the two ends stay."""
    texts = {position: events[position].text for position in stretch}

    longest = room

    def length_of(position: int, length: int) -> int:
        return min(length * (FOCUS_FACTOR if position in focus else 1), longest)

    def line(position: int, length: int) -> str:
        event, text = events[position], _shortened(texts[position], length_of(position, length))
        kind = f"{event.event_type}{' (failed)' if event.error else ''}"
        return quoted({"step": position, "agent": event.agent_name[:80], "type": kind, "text": text}, "<")

    lengths = (room, *STEP_LENGTHS)
    for length in (n for n in lengths if sum(min(len(text), n) for text in texts.values()) <= room):
        lines = {position: line(position, length) for position in stretch}
        if sum(len(text.encode()) + 1 for text in lines.values()) <= room:
            break
    else:
        length, lines, left = STEP_LENGTHS[-1], {}, room - GAP_BYTES * (len(focus) + 2)
        longest = room // (3 * max(2, len(focus)))  # so that each step in focus gets its place
        anchors = [*focus, stretch[-1], stretch[0]]
        for position in sorted(stretch, key=lambda p: min((abs(p - a), rank) for rank, a in enumerate(anchors))):
            left -= len((text := line(position, length)).encode()) + 1
            if left < 0 and lines:
                break
            lines[position] = text
    cut = sum(len(texts[position]) > length_of(position, length) for position in lines)
    return Window(_joined(lines, stretch), sorted(lines), _about(stretch, len(lines), cut))


def clipped(text: str, length: int) -> str:
    """Its start and its end, in about `length` bytes of a prompt."""
    if (size := len(quoted(text).encode())) <= max(length, GAP_BYTES):
        return text
    kept = len(text) * max(0, length - GAP_BYTES // 2) // size
    head, tail = text[: kept * 2 // 3], text[len(text) - kept // 3 :]
    return f"{head}[{len(text) - len(head) - len(tail):,} characters left out]{tail}"


def _shortened(text: str, length: int) -> str:
    if len(text) <= length:
        return text
    return f"{text[: length * 2 // 3]} [{len(text) - length:,} characters left out] {text[-(length // 3) :]}"


def _joined(lines: dict[int, str], stretch: range) -> str:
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
