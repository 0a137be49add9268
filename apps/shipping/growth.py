"""Whether anything else has become commoner since a release."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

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

Days = tuple[list[Count], list[Count]]  # before and after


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

    def days(problem: int, judged_only: bool) -> Days:
        measure = Measure(problem, judged_only and is_partly_judged)
        return [*map(measure.of, before)], [*map(measure.of, after)]

    counted = {problem: days(problem, problem in silent) for problem in problems}
    # A few days say little of one problem's bursts, so each is taken to be as unsteady as a typical one.
    typical = statistics.typical_dispersion(counted.values())
    bar = statistics.E_NEEDED * (len(problems) + 2)
    found = [_growth(problem, [counted[problem]], typical, bar) for problem in problems]
    # More outcomes reveal more failures, and fewer leave the crashes alone. So these must grow by both counts.
    unfiled, overall = (
        _growth(p, [days(p, False), days(p, True)], typical, bar) for p in (IN_NO_PROBLEM, ALL_FAILURES)
    )
    risen = [each for each in (*found, unfiled) if each.gained > 0]
    return Others(len(problems), sorted(risen, key=lambda each: -each.gained), overall)


def _growth(problem: int, counts: list[Days], typical: float, bar: float) -> Growth:
    changes = [Change(total(days[0]), total(days[1]), max(typical, statistics.dispersion(*days))) for days in counts]
    is_clear = all(_is_clear(change, after, bar) for change, (_, after) in zip(changes, counts, strict=True))
    return Growth(problem, changes[0], is_clear)


def _is_clear(change: Change, days: list[Count], bar: float) -> bool:
    if change.dispersion >= UNSTEADY:
        rate = change.before.hits / change.before.trials
        change = replace(change, after=total(sorted(days, key=lambda day: day.hits - rate * day.trials)[:-1]))
    return bool(change.after.trials) and change.has_grown(bar)
