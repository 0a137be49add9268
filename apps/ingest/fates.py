"""What came of each run of an upload, in the words that pages and the API use."""

from collections.abc import Mapping
from enum import StrEnum

SAME_INCIDENT = "A run was here already, so only its new diagnoses and fixes were added."
SAME_RUN = "A run was here already, so it counts once."


class Fate(StrEnum):
    NEW = "new"  # it made an incident
    REPEAT = "repeat"  # another run with the steps of an incident
    DUPLICATE = "duplicate"  # the very run had been sent before
    PASSED = "passed"
    UNKNOWN = "unknown"
    FAILED = "failed"  # of this and the next no more is known, as in an earlier release's upload
    NOT_FAILED = "not_failed"
    WAITING = "waiting"
    HELD = "held"


# For one run, and for several.
WORDS = {
    Fate.NEW: ("a new incident", "new incidents"),
    Fate.REPEAT: ("another run of a known incident", "more runs of known incidents"),
    Fate.DUPLICATE: ("a duplicate, which counts once", "duplicates, which count once"),
    Fate.PASSED: ("passed, so it makes no incident", "passed"),
    Fate.UNKNOWN: ("of unknown outcome, so it makes no incident", "of unknown outcome"),
    Fate.FAILED: ("failed", "failed"),
    Fate.NOT_FAILED: ("not failed, so it makes no incident", "not failed"),
    Fate.WAITING: ("waiting to be redacted", "waiting to be redacted"),
    Fate.HELD: ("held", "held"),
}


def in_words(counts: Mapping[Fate, int]) -> list[tuple[Fate, str]]:
    if sum(counts.values()) == 1:
        return [(fate, WORDS[fate][0].capitalize()) for fate in counts]
    return [
        (fate, f"{count:,} {WORDS[fate][1]}" if count > 1 else f"1 {_bare(WORDS[fate][0])}")
        for fate in Fate
        if (count := counts.get(fate))
    ]


def _bare(words: str) -> str:
    return words.partition(",")[0].removeprefix("a ").replace("another", "more")
