"""What production shows of a problem since a release. It is observation: nothing was randomised."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from enum import StrEnum
from itertools import takewhile
from typing import NamedTuple

from apps.fixes.statistics import Count, wilson_interval
from apps.shipping import growth, statistics
from apps.shipping.growth import Growth, Others
from apps.shipping.statistics import Change
from apps.shipping.traffic import Cell, Measure, Traffic

# The chance of an offer to resolve a problem that is as common as before.
FALSE_OFFERS = 0.01

# A problem was absent from some releases if chance would leave them all without it less often than this.
ABSENT_BY_CHANCE = 0.01


class Finding(StrEnum):
    WAITING = "waiting"
    UNRATED = "unrated"
    NO_BASELINE = "no_baseline"
    UNCLEAR = "unclear"
    IMPROVED = "improved"
    WORSENED = "worsened"
    CAME_BACK = "came_back"


class Lack(StrEnum):
    """Why there is no comparison."""

    RUNS = "runs"
    EARLIER_RUNS = "earlier_runs"
    RUNS_IN_ENVIRONMENT = "runs_in_environment"
    SETTLED_RUNS = "settled_runs"
    JUDGED_RUNS = "judged_runs"
    EARLIER_PASSES = "earlier_passes"
    TRAFFIC = "traffic"
    LATER_TRAFFIC = "later_traffic"
    EARLIER_HITS = "earlier_hits"
    RECENT_HITS = "recent_hits"


FINDINGS = {
    **dict.fromkeys([Lack.RUNS, Lack.RUNS_IN_ENVIRONMENT, Lack.SETTLED_RUNS, Lack.JUDGED_RUNS], Finding.WAITING),
    **dict.fromkeys([Lack.TRAFFIC, Lack.LATER_TRAFFIC, Lack.EARLIER_PASSES], Finding.UNRATED),
    **dict.fromkeys([Lack.EARLIER_RUNS, Lack.EARLIER_HITS, Lack.RECENT_HITS], Finding.NO_BASELINE),
}


class Period(NamedTuple):
    hits: int
    runs: int
    releases: list[str]  # the oldest first
    first_day: date
    last_day: date

    @property
    def rate(self) -> float:
        return self.hits / self.runs

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(Count(self.hits, self.runs))


@dataclass
class Observation:
    traffic: Traffic
    measure: Measure
    lack: Lack | None = None

    environment: str | None = None  # if the runs of others were left out
    began_in: str | None = None  # a release, if those before it were left out
    stopped_in: str | None = None  # an earlier release
    came_back_in: str | None = None  # a later one

    before: Period | None = None
    after: Period | None = None
    by_release: list[Period] = field(default_factory=list)  # since the fix
    change: Change | None = None
    others: Others | None = None

    @property
    def finding(self) -> Finding:
        if self.lack:
            return FINDINGS[self.lack]
        assert self.change
        if self.came_back_in:
            return Finding.CAME_BACK
        low, high = self.change.interval
        return Finding.IMPROVED if high < 1 else Finding.WORSENED if low > 1 else Finding.UNCLEAR

    @property
    def hits_since(self) -> int:
        """Also where the comparison does not look."""
        return self.measure.in_all([*self.traffic.after, *self.traffic.unplaced]).hits

    @property
    def runs_needed(self) -> int | None:
        """Without the problem, in all. None once it has happened again."""
        if self.change is None or self.hits_since:
            return None
        return statistics.clean_runs_needed(self.change.before, self.change.dispersion, FALSE_OFFERS)

    @property
    def successor(self) -> Growth | None:
        """Another problem that may be this fault in other words."""
        if not (self.change and self.others):
            return None
        until = self.traffic.others_until
        runs = sum(self.measure.of(cell).trials for cell in self.compared_after if cell.day <= until)
        lost = (self.change.expected - self.change.after.hits) * runs / self.change.after.trials
        is_news = self.finding is Finding.IMPROVED
        return next((each for each in self.others.risen if is_news and each.may_replace(lost)), None)

    @property
    def compared_after(self) -> list[Cell]:
        return _usable(self.traffic.after, self.traffic, self.environment)

    @property
    def seems_resolved(self) -> bool:
        needed = self.runs_needed
        return bool(self.after and needed and self.after.runs >= needed and not self.successor)


def observe(traffic: Traffic, problem: int) -> Observation:
    seen = Observation(traffic, Measure(problem))
    if not traffic.after:
        seen.lack = Lack.EARLIER_RUNS if traffic.release in traffic.later else Lack.RUNS
        return seen
    rated = [cell for cell in traffic.before if traffic.rated_from and cell.day >= traffic.rated_from]
    seen.environment = _home_environment(rated, traffic.after, seen.measure)
    before, after = _usable(rated, traffic, seen.environment), seen.compared_after
    seen.measure = measure = Measure(problem, problem in traffic.silent and growth.has_many_unknown(before, after))
    if lack := _lack_before(traffic, before, measure) or _lack_after(seen, after):
        seen.lack = lack
        return seen

    quiet, before = _absent_at_first(before, traffic.earlier, measure)
    seen.began_in = _period(before, traffic.earlier, measure).releases[0] if quiet else None
    if quiet := _absent_at_first(before, traffic.earlier[::-1], measure)[0]:
        seen.lack, seen.stopped_in = Lack.RECENT_HITS, quiet[-1]
        return seen
    quiet, since = _absent_at_first(after, traffic.later, measure)
    seen.came_back_in = _period(since, traffic.later, measure).releases[0] if quiet else None

    seen.before, seen.after = _period(before, traffic.earlier, measure), _period(after, traffic.later, measure)
    seen.by_release = [_period([c for c in after if c.release == r], [r], measure) for r in seen.after.releases]
    dispersion = statistics.dispersion(measure.daily(before), measure.daily(after))
    seen.change = Change(measure.in_all(before), measure.in_all(after), dispersion)
    until = traffic.others_until
    before, after = ([cell for cell in cells if cell.day <= until] for cells in (before, after))
    seen.others = growth.check(before, after, problem, traffic.silent) if before and after else None
    return seen


def _home_environment(before: Sequence[Cell], after: Sequence[Cell], measure: Measure) -> str | None:
    """Where the problem happened most. A release runs in staging first, where the problem may never have been."""
    hits = Counter[str | None]()
    for cell in before:
        hits[cell.environment] += cell.hits(measure.problem)
    has_several = len({cell.environment for cell in (*before, *after)}) > 1
    return max(sorted(hits, key=str), key=hits.__getitem__) if has_several and hits.total() else None


def _usable(cells: Sequence[Cell], traffic: Traffic, environment: str | None) -> list[Cell]:
    settled = (cell for cell in cells if (traffic.rated_from or date.max) <= cell.day < traffic.settled_before)
    return [cell for cell in settled if environment in (None, cell.environment)]


def _lack_before(traffic: Traffic, before: Sequence[Cell], measure: Measure) -> Lack | None:
    if not traffic.before:
        return Lack.EARLIER_RUNS
    if not any(cell.passed or cell.unknown for cell in traffic.before):
        return Lack.TRAFFIC
    if traffic.first_day >= traffic.settled_before:
        return Lack.SETTLED_RUNS
    if not measure.in_all(before).hits:
        return Lack.EARLIER_HITS
    if not any(cell.passed or cell.unknown for cell in before):
        return Lack.TRAFFIC
    return Lack.EARLIER_PASSES if measure.judged_only and not any(cell.passed for cell in before) else None


def _lack_after(seen: Observation, after: Sequence[Cell]) -> Lack | None:
    if not any(seen.environment in (None, cell.environment) for cell in seen.traffic.after):
        return Lack.RUNS_IN_ENVIRONMENT
    if not after:
        return Lack.SETTLED_RUNS if seen.traffic.settled_before < date.max else Lack.LATER_TRAFFIC
    if not any(cell.passed or cell.unknown for cell in after):
        return Lack.LATER_TRAFFIC
    return Lack.JUDGED_RUNS if seen.measure.judged_only and not any(cell.passed for cell in after) else None


def _absent_at_first(cells: list[Cell], order: Sequence[str], measure: Measure) -> tuple[list[str], list[Cell]]:
    """The first releases, if they lack the problem beyond chance, and the cells of the others."""
    ran, hit = {cell.release for cell in cells}, {cell.release for cell in cells if cell.hits(measure.problem)}
    quiet = list(takewhile(lambda release: release not in hit, filter(ran.__contains__, order)))
    rest = [cell for cell in cells if cell.release not in quiet]
    if not (quiet and rest):
        return [], cells
    seen, dispersion = measure.in_all(rest), statistics.dispersion(measure.daily(rest))
    chance = statistics.chance_of_none(seen, measure.in_all(cells).trials - seen.trials, dispersion)
    return (quiet, rest) if chance < ABSENT_BY_CHANCE else ([], cells)


def _period(cells: Sequence[Cell], order: Sequence[str], measure: Measure) -> Period:
    counted = [cell for cell in cells if measure.of(cell).trials]
    ran, days = {cell.release for cell in counted}, [cell.day for cell in counted]
    return Period(*measure.in_all(counted), [release for release in order if release in ran], min(days), max(days))
