"""A project's runs around one release, as plain counts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import reduce
from typing import NamedTuple

from apps.fixes.statistics import Count, total

# The days with runs that are compared: so many before the release, and for other problems so many from it on.
DAYS = 28

# In place of a problem's primary key.
ALL_FAILURES, IN_NO_PROBLEM = 0, -1


class Cell(NamedTuple):
    """The runs of one day, release and environment."""

    day: date
    release: str | None
    environment: str | None
    passed: int
    failed: int
    unknown: int
    by_problem: Mapping[int, int] = {}

    @property
    def runs(self) -> int:
        return self.passed + self.failed + self.unknown

    def hits(self, problem: int) -> int:
        if problem == IN_NO_PROBLEM:
            return self.failed - sum(self.by_problem.values())
        return self.failed if problem == ALL_FAILURES else self.by_problem.get(problem, 0)


def by_day(cells: Iterable[Cell]) -> list[Cell]:
    """One cell for each day."""
    days = defaultdict(list)
    for cell in cells:
        days[cell.day].append(cell)
    return [reduce(_joined, own) for own in days.values()]


def _joined(one: Cell, other: Cell) -> Cell:
    counts = (one.passed + other.passed, one.failed + other.failed, one.unknown + other.unknown)
    return Cell(one.day, None, None, *counts, Counter(one.by_problem) + Counter(other.by_problem))


class Measure(NamedTuple):
    """How one problem's rate is counted."""

    problem: int
    judged_only: bool = False  # among the runs that passed or had it, since an unknown one may have had it too

    def in_all(self, cells: Iterable[Cell]) -> Count:
        return total([*map(self.of, cells)])

    def daily(self, cells: Iterable[Cell]) -> list[Count]:
        return [*map(self.of, by_day(cells))]

    def of(self, cell: Cell) -> Count:
        hits = max(0, cell.hits(self.problem))  # tallies and problems are not read in the same instant
        return Count(hits, cell.passed + hits if self.judged_only else max(hits, cell.runs))


@dataclass(frozen=True)
class Traffic:
    release: str
    cells: Sequence[Cell]
    earlier: Sequence[str]  # releases, the oldest first
    later: Sequence[str]  # the release itself if it has run, and those after it
    rated_from: date | None  # before this day, only failures were sent
    silent: Collection[int] = field(default=())  # problems that only an outcome reveals
    settled_before: date = date.max  # runs from this day on may yet be found to have the problem

    @property
    def after(self) -> list[Cell]:
        later = set(self.later)
        return [cell for cell in self.cells if cell.release in later]

    @property
    def first_day(self) -> date:
        return min((cell.day for cell in self.after), default=date.max)

    @property
    def before(self) -> list[Cell]:
        """It includes what earlier releases have run since, as beside a canary.

        Runs that name no release count only in a project that named none until this one.
        """
        first, earlier = self.first_day, set(self.earlier)
        named = [cell for cell in self.cells if cell.release in earlier]
        cells = named or [cell for cell in self.cells if cell.release is None and cell.day < first]
        days = sorted({cell.day for cell in cells if cell.day < first})
        since = days[-DAYS] if len(days) > DAYS else date.min
        return [cell for cell in cells if cell.day >= since]

    @property
    def unplaced(self) -> list[Cell]:
        """Since the release, and of an unknown one."""
        first = self.first_day
        return [cell for cell in self.cells if cell.release is None and cell.day >= first]

    @property
    def others_until(self) -> date:
        """What grows after this day is no longer laid at the release's door."""
        days = sorted({cell.day for cell in self.after})
        return days[DAYS - 1] if len(days) > DAYS else date.max
