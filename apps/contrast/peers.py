"""The passed runs that a failed run is set against."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from apps.contrast.baseline import Baseline, PassedRun
from apps.contrast.findings import ReadRun
from apps.contrast.likeness import task_of
from apps.detection.features import term
from apps.detection.outline import Call, Outline, outline

MAX_PEERS = 20
MAX_READS = 3  # for one quote
RECORDS_SHARE = 0.35  # of the likeness; the wording has the rest
LEAST_LIKENESS = 0.15
NEAR_THE_BEST = 0.7
SHARPNESS = 6  # a peer weighs its likeness to this power
SURE_LIKENESS = 0.4
SAME_RECORDS = 0.15
SAME_WORDING = 0.9
SAME_PHRASING = 0.75  # as when requests are made from a form; their ids would outweigh all else


@dataclass(frozen=True)
class Peer:
    run: PassedRun
    likeness: float
    is_same_task: bool  # so its values should be this run's too

    @property
    def weight(self) -> float:
        return self.likeness**SHARPNESS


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
        phrasing = baseline.phrasing.overlaps(task.phrasing)
        likeness = np.maximum(likeness, SURE_LIKENESS * phrasing * (phrasing >= SAME_PHRASING))
        least = max(LEAST_LIKENESS, NEAR_THE_BEST * likeness.max())
        is_same = (records >= SAME_RECORDS) | (wording >= SAME_WORDING)
        nearest = np.argsort(-likeness, kind="stable")[:MAX_PEERS]
        runs = baseline.summary.runs
        return cls(Peer(runs[n], float(likeness[n]), bool(is_same[n])) for n in nearest if likeness[n] >= least)

    @property
    def nearest(self) -> int | None:
        """One that is known to have passed, if any is."""
        return min(self, key=lambda peer: peer.run.is_unknown).run.id if self else None

    @property
    def trust(self) -> float:
        """From 0 to 1. It grows with their likeness and their number."""
        return min(1, self[0].likeness / SURE_LIKENESS) * len(self) / (len(self) + 0.3) if self else 0

    def share(self, holds: Callable[[PassedRun], bool]) -> float:
        """Nearer runs count for more."""
        return sum(peer.weight for peer in self if holds(peer.run)) / sum(peer.weight for peer in self)

    @property
    def agreement(self) -> float:
        """The share that change things with the same tools as the nearest. Where few do, a difference says less."""
        tools = [{action.tool for action in peer.run.changes} for peer in self]
        return tools.count(tools[0]) / len(tools)

    @property
    def same_task(self) -> "Peers":
        return Peers(peer for peer in self if peer.is_same_task)

    @property
    def closest(self) -> "Peers":
        """Those to which a rule that is true only of this task is held."""
        return self.same_task or self

    def some(self, count: int) -> str:
        """Such as "none of 14 passed runs of similar requests"."""
        is_unsure = any(peer.run.is_unknown for peer in self)
        if len(self) == 1:
            run = "similar run that did not fail" if is_unsure else "passed run of a similar request"
            return f"{'the' if count else 'no'} {run}"
        runs = "similar runs that did not fail" if is_unsure else "passed runs of similar requests"
        if count == len(self):
            return f"both {runs}" if count == 2 else f"all {count} {runs}"
        return f"{count or 'none'} of {len(self)} {runs}"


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
