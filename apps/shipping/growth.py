"""Whether anything else has become commoner since a release."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import NamedTuple

from apps.fixes.statistics import Count, total
from apps.shipping import statistics
from apps.shipping.statistics import Change
from apps.shipping.traffic import ALL_FAILURES, IN_NO_PROBLEM, Cell, Measure, by_day

# With more unknown runs than this, a silent problem is counted among the judged ones only.
FEW_UNKNOWN = 0.02

# Another problem may be the same fault in other words if it has gained this share of the runs that the problem lost.
# Doubt is enough to hold an offer back, so a new problem needs no more evidence, and an old one only this e-value.
TAKEN_BY_NEW, TAKEN_BY_OLD, E_OF_DOUBT = 0.2, 0.5, 3

# Where days differ this much more than by chance, one bad day is no growth.
UNSTEADY = 1.5

# A problem with fewer runs says nothing of how unsteady the project's are.
ENOUGH_HITS = 5


class Counted(NamedTuple):
    change: Change
    days_after: list[Count]


@dataclass(frozen=True)
class Growth:
    problem: int
    change: Change
    is_clear: bool  # beyond chance, for the number of problems that were tried

    @property
    def gained(self) -> float:
        return self.change.after.hits - self.change.expected

    def may_replace(self, lost: float) -> bool:
        if not self.change.before.hits:
            return self.gained >= TAKEN_BY_NEW * lost
        return self.gained >= TAKEN_BY_OLD * lost and self.change.has_grown(E_OF_DOUBT)


@dataclass(frozen=True)
class Others:
    tried: int  # problems
    risen: list[Growth]  # the greatest gain first
    overall: Growth


def has_many_unknown(*periods: Sequence[Cell]) -> bool:
    return any(sum(c.unknown for c in cells) > FEW_UNKNOWN * sum(c.runs for c in cells) for cells in periods)


def check(before: Sequence[Cell], after: Sequence[Cell], own: int, silent: Collection[int]) -> Others:
    """Each problem, and all failures together, gets an equal part of the 5% (Bonferroni)."""
    before, after = by_day(before), by_day(after)
    problems = sorted({problem for cell in (*before, *after) for problem in cell.by_problem} - {own})
    is_partly_judged = has_many_unknown(before, after) and all(any(c.passed for c in cs) for cs in (before, after))

    def counted(problem: int, judged_only: bool) -> Counted:
        measure = Measure(problem, judged_only and is_partly_judged)
        earlier, later = [*map(measure.of, before)], [*map(measure.of, after)]
        return Counted(Change(total(earlier), total(later), statistics.dispersion(earlier, later)), later)

    counts = {problem: [counted(problem, problem in silent)] for problem in problems}
    # A few days say little of one problem's bursts, so each is taken to be at least as unsteady as a typical one.
    known = [c.dispersion for [(c, _)] in counts.values() if c.before.hits + c.after.hits >= ENOUGH_HITS]
    typical, bar = median(known or [1]), statistics.E_NEEDED * (len(problems) + 2)
    # More outcomes reveal more failures, and fewer leave the crashes alone. So these must grow by both counts.
    counts |= {kind: [counted(kind, False), counted(kind, True)] for kind in (IN_NO_PROBLEM, ALL_FAILURES)}
    *found, overall = (_growth(problem, each, typical, bar) for problem, each in counts.items())
    risen = [each for each in found if each.gained > 0]
    return Others(len(problems), sorted(risen, key=lambda each: -each.gained), overall)


def _growth(problem: int, counts: list[Counted], typical: float, bar: float) -> Growth:
    widened = [Counted(replace(c, dispersion=max(typical, c.dispersion)), days) for c, days in counts]
    return Growth(problem, widened[0].change, all(_is_clear(change, days, bar) for change, days in widened))


def _is_clear(change: Change, days: list[Count], bar: float) -> bool:
    if change.dispersion >= UNSTEADY:
        rate = change.before.hits / change.before.trials
        change = replace(change, after=total(sorted(days, key=lambda day: day.hits - rate * day.trials)[:-1]))
    return bool(change.after.trials) and change.has_grown(bar)
