"""Whether anything else has become commoner since a release."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from apps.fixes.statistics import total
from apps.shipping import statistics
from apps.shipping.statistics import Change
from apps.shipping.traffic import ALL_FAILURES, IN_NO_PROBLEM, Cell, Measure, by_day

# With more unknown runs than this, a silent problem is counted among the judged ones only.
FEW_UNKNOWN = 0.02

# Another problem may be the same fault under a new name if it has gained this share of the runs that the problem lost.
TAKEN_OVER = 1 / 3


@dataclass(frozen=True)
class Growth:
    problem: int
    change: Change
    is_clear: bool  # beyond chance, for the number of problems that were tried

    @property
    def gained(self) -> float:
        return self.change.after.hits - self.change.expected

    def may_replace(self, lost: float) -> bool:
        """A new problem need not be clear: it takes more runs to prove than the old one's absence does."""
        return (self.is_clear or not self.change.before.hits) and self.gained >= max(1, TAKEN_OVER * lost)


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
    problems = {problem for cell in (*before, *after) for problem in cell.by_problem} - {own}
    seen_after = {problem for cell in after for problem in cell.by_problem} - {own}
    bar, has_unknown = statistics.E_NEEDED * (len(problems) + 2), has_many_unknown(before, after)
    can_judge = all(any(cell.passed for cell in cells) for cells in (before, after))

    def growth(problem: int, *judged_only: bool) -> Growth:
        changes = [_change(Measure(problem, each), before, after) for each in judged_only]
        return Growth(problem, changes[0], all(change.has_grown(bar) for change in changes))

    # More outcomes reveal more failures, and fewer passes leave more: only growth that shows both ways is real.
    both_ways = (False, True) if has_unknown and can_judge else (False,)
    found = [growth(problem, both_ways[-1] and problem in silent) for problem in sorted(seen_after)]
    risen = [each for each in (*found, growth(IN_NO_PROBLEM, *both_ways)) if each.gained > 0]
    return Others(len(problems), sorted(risen, key=lambda each: -each.gained), growth(ALL_FAILURES, *both_ways))


def _change(measure: Measure, before: Sequence[Cell], after: Sequence[Cell]) -> Change:
    days = [[*map(measure.of, cells)] for cells in (before, after)]
    return Change(total(days[0]), total(days[1]), statistics.dispersion(*days))
