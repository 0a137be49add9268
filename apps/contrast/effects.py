"""Learns from passed runs which tools only read, and which change the world."""

import re
from collections import Counter, defaultdict

from apps.detection.features import term
from apps.detection.outline import Call

MIN_CALLS = 3  # that show a habit
RICH_RESULT = 5  # values that the run had not seen
SHORTEST_VALUE = 4  # shorter ones meet by chance

# A habit, the share of a tool's calls that must show it, and its votes for "only reads".
VOTES = (
    ("repeats", 0.15, 2),  # nobody pays twice
    ("observes", 0.15, 2),  # what another tool alters
    ("opens", 0.5, 1),
    ("feeds", 0.2, 1),
    ("scans", 0.3, 1),
    ("informs", 0.4, 1),
    ("alters", 0.15, -3),
)
# So the name decides where the runs say little.
# In doubt it is a change, since a change taken for a look-up hides a fault.
READING_NAME, OTHER_NAME, CHANGING_NAME = 2, -1, -3
# What such a tool makes is new to the run, and feeds later calls, just as a look-up's result does.
CHANGING_VERB = re.compile(r"(?:^|__|[./])(?:create|add|new|insert|make|open|start|send|submit|update|set)(?![a-z])")


class Effects:
    def __init__(self) -> None:
        self._counts: dict[int, Counter[str]] = defaultdict(Counter)
        self._hints: dict[int, bool] = {}

    def add(self, calls: list[Call]) -> None:
        """The successful calls of one passed run."""
        last_sent = {value: number for number, call in enumerate(calls) for _, value in call.arguments}
        seen: set[str] = set()
        asked: dict[tuple[object, ...], int] = {}
        for number, call in enumerate(calls):
            seen.update(value for _, value in call.arguments)
            new = {value for _, value in call.fields if len(value) >= SHORTEST_VALUE} - seen
            seen |= new
            if call.read_only_hint is not None:
                self._hints[term(call.tool)] = call.read_only_hint
            counts = self._counts[term(call.tool)]
            counts["calls"] += 1
            counts["name"] += _name_votes(call)
            counts["opens"] += number == 0 and calls[-1].tool != call.tool
            counts["feeds"] += any(last_sent.get(value, 0) > number for value in new)
            counts["scans"] += any(other.tool == call.tool for other in calls[number + 1 : number + 3])
            counts["informs"] += len(new) >= RICH_RESULT
            if (before := asked.get(question := (call.tool, *call.arguments))) is not None:
                between = {other.tool for other in calls[before + 1 : number]} - {call.tool}
                if calls[before].result == call.result:
                    counts["repeats"] += 1
                elif len(between) == 1:  # the same question has another answer, and one tool came between
                    self._counts[term(between.pop())]["alters"] += 1
                    counts["observes"] += 1
            asked[question] = number

    def only_reads(self) -> dict[int, bool]:
        return {tool: _votes(counts) > 0 for tool, counts in self._counts.items()} | self._hints


def _name_votes(call: Call) -> int:
    return READING_NAME if call.only_reads else CHANGING_NAME if CHANGING_VERB.search(call.tool) else OTHER_NAME


def _votes(counts: Counter[str]) -> int:
    name = round(counts["name"] / counts["calls"])
    return name + sum(
        votes for habit, share, votes in VOTES if counts[habit] >= max(MIN_CALLS, share * counts["calls"])
    )
