"""Where two runs stop being the same."""

import re
from collections.abc import Sequence

from apps.core.text import as_text
from apps.incidents.shapes import Event, EventType
from apps.redaction.placeholders import PLACEHOLDER

# A model seldom repeats itself word for word, so speech is the same if it shares this much of its words.
SAME_SPEECH = 0.5
COMPARED_CHARACTERS = 20_000

WORD = re.compile(r"\w+")


def first_difference(one: Sequence[Event], other: Sequence[Event]) -> int | None:
    """The first position at which they differ, or None."""
    differing = (position for position, pair in enumerate(zip(one, other, strict=False)) if not are_alike(*pair))
    return next(differing, None if len(one) == len(other) else min(len(one), len(other)))


def are_alike(one: Event, other: Event) -> bool:
    if (one.agent_name, one.event_type, bool(one.error)) != (other.agent_name, other.event_type, bool(other.error)):
        return False
    if one.event_type == EventType.TOOL_CALL:
        return _words(as_text(one.input)) == _words(as_text(other.input))
    ours, theirs = (set(_words(event.text)) for event in (one, other))
    return len(ours & theirs) >= SAME_SPEECH * len(ours | theirs)


def _words(text: str) -> list[str]:
    """Placeholders differ between incidents by design."""
    return WORD.findall(PLACEHOLDER.sub(r"\g<type>", text[:COMPARED_CHARACTERS]).casefold())
