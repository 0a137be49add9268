"""Holds a new run against a tape, call by call, and keeps the first difference."""

from collections import deque

from errorhub_client.replay.differences import Comparer, divergence
from errorhub_client.replay.tape import Call, Tape


class Follower:
    def __init__(self, tape: Tape, comparer: Comparer) -> None:
        self.comparer = comparer
        self.divergence: str | None = None
        self._groups: deque[list[Call]] = deque()
        for call in tape.calls:
            if not self._groups or self._groups[-1][0].group != call.group:
                self._groups.append([])
            self._groups[-1].append(call)

    @property
    def next(self) -> Call | None:
        return self._groups[0][0] if self._groups else None

    def match(self, call: Call) -> Call | None:
        """The recorded call with the same request. None is a divergence."""
        expected = self.next
        if expected is None:
            self.diverge(call, "the tape had ended before it")
            return None
        group = self._groups[0]
        namesakes = [other for other in group if (other.kind, other.name) == (call.kind, call.name)]
        recorded = next((other for other in namesakes if not self.comparer.requests(other, call)), None)
        if recorded:
            group[:] = [other for other in group if other is not recorded]
            if not group:
                self._groups.popleft()
        elif namesakes:
            self.diverge(namesakes[0], f"its request {self.comparer.requests(namesakes[0], call)}")
        else:
            self.diverge(expected, f"the agent called {call.name} instead")
        return recorded

    def compare_outcomes(self, recorded: Call, live: Call) -> None:
        if difference := self.comparer.outcomes(recorded, live):
            self.diverge(recorded, f"its result {difference}")

    def compare_streams(self, recorded: Call, positions: dict[str, str]) -> None:
        for name, position in (recorded.streams or {}).items():
            if positions.get(name) != position:
                self.diverge(recorded, f"the random stream {name!r} is at another position after it")

    def diverge(self, call: Call, how: str) -> None:
        self.divergence = self.divergence or divergence(call, how)
