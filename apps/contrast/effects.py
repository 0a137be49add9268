"""Learns from passed runs which tools only read, and which change the world."""

from collections import Counter, defaultdict

from apps.detection.features import term
from apps.detection.outline import Call

MIN_CALLS = 5
RICH_RESULT = 5  # values that the run had not seen
SHORTEST_VALUE = 4  # shorter ones meet by chance

# A habit, the share of a tool's calls that must show it, and its votes for "only reads".
VOTES = (
    ("repeats", 0.15, 2),  # nobody pays twice
    ("opens", 0.5, 1),
    ("feeds", 0.2, 1),
    ("informs", 0.4, 1),
    ("alters", 0.15, -3),
)
# So the name decides where the runs say little.
READING_NAME, OTHER_NAME = 2, -1


class Effects:
    def __init__(self) -> None:
        self._counts: dict[int, Counter[str]] = defaultdict(Counter)

    def add(self, calls: list[Call]) -> None:
        """The successful calls of one passed run."""
        last_sent = {value: number for number, call in enumerate(calls) for _, value in call.arguments}
        seen: set[str] = set()
        asked: dict[tuple[object, ...], int] = {}
        for number, call in enumerate(calls):
            seen.update(value for _, value in call.arguments)
            new = {value for _, value in call.fields if len(value) >= SHORTEST_VALUE} - seen
            seen |= new
            counts = self._counts[term(call.tool)]
            counts["calls"] += 1
            counts["reading name"] += call.only_reads
            counts["opens"] += number == 0 and calls[-1].tool != call.tool
            counts["feeds"] += any(last_sent.get(value, 0) > number for value in new)
            counts["informs"] += len(new) >= RICH_RESULT
            if (before := asked.get(question := (call.tool, *call.arguments))) is not None:
                between = {other.tool for other in calls[before + 1 : number]} - {call.tool}
                if calls[before].result == call.result:
                    counts["repeats"] += 1
                elif len(between) == 1:  # the same question has another answer, and one tool came between
                    self._counts[term(between.pop())]["alters"] += 1
            asked[question] = number

    def only_reads(self) -> dict[int, bool]:
        """For each tool that was called often enough to tell."""
        return {tool: _votes(counts) > 0 for tool, counts in self._counts.items() if counts["calls"] >= MIN_CALLS}


def _votes(counts: Counter[str]) -> int:
    name = READING_NAME if 2 * counts["reading name"] > counts["calls"] else OTHER_NAME
    return name + sum(votes for habit, share, votes in VOTES if counts[habit] >= max(2, share * counts["calls"]))
