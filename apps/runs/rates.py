"""How often a project's runs fail, by a tag or over time. It reads the tallies, and not the runs."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

from django.db import models
from django.db.models.functions import Trunc
from django.utils import timezone

from apps.core.errors import Invalid
from apps.fixes.statistics import Count, difference_interval, wilson_interval
from apps.runs import tags, tallies
from apps.runs.models import Tally
from apps.runs.selection import Selection
from apps.teams.models import Project


class Cell(NamedTuple):
    """A tally, as it is read."""

    start: datetime
    tags: dict[str, str]
    passed: int
    failed: int
    unknown: int
    input_tokens: int
    output_tokens: int
    cost: float
    hits: int  # the failed runs, or those of one problem
    is_traffic: bool  # the project was sending more than its failures by then


@dataclass
class Rate:
    value: str | None
    cells: list[Cell]

    def _sum(self, name: str) -> int:
        return sum(getattr(cell, name) for cell in self.cells)

    @cached_property
    def runs(self) -> int:
        return self.passed + self._sum("failed") + self.unknown

    @cached_property
    def failed(self) -> int:
        return self._sum("hits")

    @cached_property
    def passed(self) -> int:
        return self._sum("passed")

    @cached_property
    def unknown(self) -> int:
        return self._sum("unknown")

    @property
    def unknown_share(self) -> float | None:
        return self.unknown / self.runs if self.runs else None

    @property
    def tokens(self) -> int:
        return self._sum("input_tokens") + self._sum("output_tokens")

    @property
    def cost(self) -> float:
        return round(self._sum("cost"), 6)

    @property
    def first_seen(self) -> datetime | None:
        return min((cell.start for cell in self.cells), default=None)

    @cached_property
    def count(self) -> Count:
        """Without the days on which only failures were sent, which say nothing of a rate."""
        fair = [cell for cell in self.cells if cell.is_traffic]
        return Count(sum(c.hits for c in fair), sum(c.passed + c.failed + c.unknown for c in fair))

    @property
    def unrated(self) -> int:
        return self.runs - self.count.trials

    @property
    def rate(self) -> float | None:
        return self.count.hits / self.count.trials if self.count.trials else None

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        return wilson_interval(self.count) if self.count.trials else None


class Comparison(NamedTuple):
    baseline: Rate
    candidate: Rate
    difference: float | None
    interval: tuple[float, float] | None
    verdict: str  # worse, better or unclear, of the candidate


class Rates:
    """A period is widened to whole hours, or to whole days (UTC) if it begins more than a month ago."""

    def __init__(self, project: Project, selection: Selection, *, hourly: bool = False) -> None:
        earliest_hour = timezone.now() - tallies.HOURS_KEPT
        if hourly and not (selection.since and selection.since > earliest_hour):
            raise Invalid(f"Rates by hour need `since`, within the last {tallies.HOURS_KEPT.days} days.")
        is_recent = selection.since is not None and selection.since > earliest_hour
        cuts_a_day = any(t and t != tallies.floor(t, Tally.Grain.DAY) for t in (selection.since, selection.before))
        self.grain = Tally.Grain.HOUR if hourly or (is_recent and cuts_a_day) else Tally.Grain.DAY
        self.cells = _cells(project, selection, self.grain)

    @property
    def total(self) -> Rate:
        return Rate(None, self.cells)

    @property
    def tag_names(self) -> list[str]:
        seen = {name for cell in self.cells for name in cell.tags}
        return [name for name in tags.STANDARD if name in seen] + sorted(seen - set(tags.STANDARD))

    def by_tag(self, name: str) -> list[Rate]:
        """The newest value first, and within a day the highest. Runs without the tag come last, under no value."""
        found = _grouped(self.cells, lambda cell: cell.tags.get(name))
        return sorted(
            found, key=lambda rate: (rate.value is not None, rate.first_seen, _as_version(rate.value)), reverse=True
        )

    def over_time(self, grain: str) -> list[Rate]:
        """Oldest first, and only the hours or days that have runs."""
        found = _grouped(self.cells, lambda cell: tallies.floor(cell.start, grain).isoformat().replace("+00:00", "Z"))
        return sorted(found, key=lambda rate: rate.value or "")

    def compare(self, name: str, baseline: str, candidate: str) -> Comparison:
        by_value = {rate.value: rate for rate in self.by_tag(name)}
        for role, value in {"baseline": baseline, "candidate": candidate}.items():
            if value not in by_value:
                raise Invalid(f"No run in this selection has the {role}'s value of that tag.")
        old, new = by_value[baseline], by_value[candidate]
        if old.rate is None or new.rate is None:
            return Comparison(old, new, None, None, "unclear")
        low, high = difference_interval(new.count, old.count)
        verdict = "worse" if low > 0 else "better" if high < 0 else "unclear"
        return Comparison(old, new, new.rate - old.rate, (low, high), verdict)


def _as_version(value: str | None) -> str:
    """So that 1.10 comes after 1.9."""
    return re.sub("[0-9]+", lambda number: number[0].zfill(20), value or "")


def _grouped(cells: Iterable[Cell], value_of: Callable[[Cell], str | None]) -> list[Rate]:
    groups: dict[str | None, list[Cell]] = defaultdict(list)
    for cell in cells:
        groups[value_of(cell)].append(cell)
    return [Rate(value, own) for value, own in groups.items()]


def _cells(project: Project, selection: Selection, grain: str) -> list[Cell]:
    rows = project.tallies.filter(grain=grain).exclude(passed=0, failed=0, unknown=0)
    if selection.wanted_tags:
        rows = rows.filter(tags__in=tags.matching(project, selection.wanted_tags))
    if selection.since:
        rows = rows.filter(start__gte=tallies.floor(selection.since, grain))
    if selection.before:
        rows = rows.filter(start__lt=selection.before)
    found = list(rows.values_list("start", "tags", *tallies.AMOUNTS))
    values = dict(project.tag_sets.filter(pk__in={row[1] for row in found}).values_list("pk", "values"))
    of_problem = _of_problem(project, selection, grain) if selection.problem else None
    traffic_since = project.traffic_since
    return [
        Cell._make(
            (
                start,
                values[tag_set],
                *amounts,
                amounts[1] if of_problem is None else of_problem[start, tag_set],
                traffic_since is not None and start >= traffic_since,
            )
        )
        for start, tag_set, *amounts in found
    ]


def _of_problem(project: Project, selection: Selection, grain: str) -> Counter[tuple[datetime, int]]:
    """Problems are merged and split, so their runs are counted here and not in the tallies."""
    since = selection.since and tallies.floor(selection.since, grain)
    runs = Selection(problem=selection.problem, since=since).runs(project)
    counted = runs.values_list(Trunc("happened_at", grain, tzinfo=UTC), "tags").annotate(models.Count("pk"))
    return Counter({(start, tag_set): number for start, tag_set, number in counted})
