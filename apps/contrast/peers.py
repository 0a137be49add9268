"""The passed runs that a failed run is set against."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from apps.contrast.baseline import Baseline, PassedRun, described
from apps.contrast.findings import ReadRun
from apps.contrast.likeness import task_of
from apps.detection.features import term
from apps.detection.outline import Call, Outline, outline

MAX_PEERS = 20
MAX_READS = 3  # for one quote
RECORDS_SHARE = 0.35  # of the likeness; the wording has the rest
LEAST_LIKENESS = 0.15
NEAR_THE_BEST = 0.7
SURE_LIKENESS = 0.4
SAME_RECORDS = 0.15
SAME_WORDING = 0.9


@dataclass(frozen=True)
class Peer:
    run: PassedRun
    likeness: float
    is_same_task: bool  # so its values should be this run's too


class Peers(list[Peer]):
    """The most alike first."""

    @classmethod
    def of(cls, run: Outline, baseline: Baseline) -> "Peers":
        if not baseline.passed:
            return cls()
        task = task_of(run)
        wording, records = baseline.wording.cosines(task.wording), baseline.records.cosines(task.records)
        share = RECORDS_SHARE if task.records else 0
        likeness = (1 - share) * wording + share * records
        least = max(LEAST_LIKENESS, NEAR_THE_BEST * likeness.max())
        is_same = (records >= SAME_RECORDS) | (wording >= SAME_WORDING)
        nearest = np.argsort(-likeness, kind="stable")[:MAX_PEERS]
        runs = baseline.summary.runs
        return cls(Peer(runs[n], float(likeness[n]), bool(is_same[n])) for n in nearest if likeness[n] >= least)

    @property
    def trust(self) -> float:
        """From 0 to 1. It grows with their likeness and their number."""
        return min(1, self[0].likeness / SURE_LIKENESS) * len(self) / (len(self) + 0.3) if self else 0

    def share(self, holds: Callable[[PassedRun], bool]) -> float:
        """Nearer runs count for more."""
        return sum(peer.likeness**3 for peer in self if holds(peer.run)) / sum(peer.likeness**3 for peer in self)

    def some(self, count: int) -> str:
        """Such as "none of 14 passed runs of similar requests"."""
        runs = described([peer.run for peer in self])
        if len(self) == 1:
            return f"the {runs.removeprefix('1 ')} of a similar request" if count else "no passed run like it"
        return f"{'all' if count == len(self) else f'{count} of' if count else 'none of'} {runs} of similar requests"


class Quotes:
    """The baseline has only hashes, so names and values are read from its runs."""

    def __init__(self, read: ReadRun) -> None:
        self._read = read
        self._outlines: dict[int, Outline | None] = {}

    def outlines(self, runs: Iterable[PassedRun]) -> Iterator[Outline]:
        for run in islice(runs, MAX_READS):
            if run.id not in self._outlines:
                trajectory = self._read(run.id)
                self._outlines[run.id] = outline(trajectory) if trajectory else None
            if found := self._outlines[run.id]:
                yield found

    def calls(self, tool: int, runs: Iterable[PassedRun]) -> Iterator[Call]:
        for run in self.outlines(run for run in runs if tool in run.tools):
            yield from (call for call in (*run.calls, *run.user_calls) if term(call.tool) == tool)
