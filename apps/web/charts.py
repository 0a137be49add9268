"""Where the marks of a chart of rates go. Places are in percent, so that a chart fits any width."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby
from statistics import median

from apps.core.text import one_line
from apps.runs.rates import Cell, Rate

HOUR, DAY, WEEK = timedelta(hours=1), timedelta(1), timedelta(7)
MAX_COLUMNS = 120

# Each halves to a round number.
SCALES = (0.001, 0.002, 0.004, 0.01, 0.02, 0.04, 0.06, 0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1.0)

# The names of releases are laid out twice, and the stylesheet shows one layout.
CHARACTER_WIDTHS = {"on-a-phone": 2.9, "on-a-desktop": 1.1}
LABEL_LENGTH, LABEL_ROWS = 16, 2


@dataclass(frozen=True)
class Column:
    start: datetime
    end: datetime
    rate: Rate
    releases: list[str]  # those first seen here
    left: float
    width: float
    y: float | None  # of the rate, from the top
    volume: float  # its runs, or its failures in a chart with no rate or of one problem, of the most in any column

    @property
    def middle(self) -> float:
        return round(self.left + self.width / 2, 2)

    @property
    def release_names(self) -> str:
        return ", ".join(self.releases)

    @property
    def bar(self) -> dict[str, float]:
        width = round(min(0.8 * self.width, 6), 2)
        return {"x": round(self.middle - width / 2, 2), "y": round(100 - self.volume, 2), "width": width}


@dataclass(frozen=True)
class Label:
    text: str
    x: float
    row: int
    faces_left: bool


@dataclass(frozen=True)
class TimeChart:
    step: timedelta
    columns: list[Column]
    top: float | None  # of the scale; None where there is no rate
    most_runs: int
    bands: list[str]  # the points of polygons
    lines: list[str]
    labels: dict[str, list[Label]]  # by layout
    ticks: list[tuple[float, datetime]]

    @property
    def half(self) -> float:
        return (self.top or 0) / 2

    @property
    def unit(self) -> str:
        return {HOUR: "hour", DAY: "day", WEEK: "week"}.get(self.step) or f"{self.step // WEEK} weeks"

    @property
    def time_format(self) -> str:
        return "j M, H:i" if self.step == HOUR else "j M Y"


@dataclass(frozen=True)
class Row:
    rate: Rate
    x: float | None
    low: float | None
    high: float | None


def over_time(cells: Sequence[Cell], old_releases: set[str], *, hourly: bool, of_problem: bool = False) -> TimeChart:
    """`old_releases` were running before the first cell, so they get no mark."""
    first, last = min(cell.start for cell in cells), max(cell.start for cell in cells)
    weeks = math.ceil((last - first + DAY) / WEEK / MAX_COLUMNS)
    step = HOUR if hourly else DAY if last - first < MAX_COLUMNS * DAY else weeks * WEEK
    grouped: dict[int, list[Cell]] = defaultdict(list)
    for cell in sorted(cells, key=lambda cell: cell.start):
        grouped[(cell.start - first) // step].append(cell)
    rates = {number: Rate(None, own) for number, own in grouped.items()}
    has_rate = any(rate.interval for rate in rates.values())
    sizes = {number: rate.runs if has_rate and not of_problem else rate.failed for number, rate in rates.items()}
    count, most = max(rates) + 1, max(1, *sizes.values())
    top, seen, columns = _scale(rates.values()), set(old_releases), {}
    for number, rate in rates.items():
        new = sorted({cell.tags["release"] for cell in rate.cells if "release" in cell.tags} - seen)
        seen.update(new)
        y = None if rate.rate is None else _from_top(rate.rate, top)
        left, width, volume = (round(100 * share, 2) for share in (number / count, 1 / count, sizes[number] / most))
        columns[number] = Column(first + number * step, first + (number + 1) * step, rate, new, left, width, y, volume)
    stretches, marked = _stretches(columns), [column for column in columns.values() if column.releases]
    return TimeChart(
        step,
        list(columns.values()),
        top if has_rate else None,
        most,
        bands=[_band(stretch, top) for stretch in stretches],
        lines=[_points((column.middle, column.y or 0) for column in stretch) for stretch in stretches],
        labels={layout: _labels(marked, width) for layout, width in CHARACTER_WIDTHS.items() if marked},
        ticks=_ticks(first, step, count),
    )


def by_value(rates: Sequence[Rate]) -> tuple[list[Row], float]:
    """Also returns the end of the scale that the rows share."""
    top = _round_up(max((rate.interval[1] for rate in rates if rate.interval), default=1))
    rows = [
        Row(rate, *(round(100 * share / top, 2) for share in (rate.rate or 0, *rate.interval)))
        if rate.interval
        else Row(rate, None, None, None)
        for rate in rates
    ]
    return rows, top


def _scale(rates: Iterable[Rate]) -> float:
    """It fits every rate, but not the interval of a quiet day, which would flatten all the others."""
    known = [(rate.rate or 0, rate.interval[1], rate.runs) for rate in rates if rate.interval]
    quiet = median(runs for *_, runs in known) / 2 if known else 0
    return _round_up(max((high if runs >= quiet else rate for rate, high, runs in known), default=1))


def _ticks(first: datetime, step: timedelta, count: int) -> list[tuple[float, datetime]]:
    """No more than fit on a phone."""
    if count <= 3:
        return [(round(100 * (n + 0.5) / count, 2), first + n * step) for n in range(count)]
    middle = [(round(100 * (count // 2 + 0.5) / count, 2), first + count // 2 * step)] * (count > 8)
    return [(0, first), *middle, (100, first + (count - 1) * step)]


def _round_up(share: float) -> float:
    return next((scale for scale in SCALES if scale >= share), 1.0)


def _from_top(share: float, top: float) -> float:
    return round(100 * max(0, 1 - share / top), 2)


def _stretches(columns: dict[int, Column]) -> list[list[Column]]:
    """Nothing is drawn across a time that has no rate."""
    rated = enumerate(number for number, column in columns.items() if column.y is not None)
    return [[columns[number] for _, number in own] for _, own in groupby(rated, lambda pair: pair[1] - pair[0])]


def _band(stretch: list[Column], top: float) -> str:
    first, last = stretch[0], stretch[-1]
    places = [(first.left, first), *((column.middle, column) for column in stretch), (last.left + last.width, last)]
    low, high = ([(x, _from_top(c.rate.interval[end], top)) for x, c in places if c.rate.interval] for end in (0, 1))
    return _points([*high, *reversed(low)])


def _points(places: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{x:g},{y:g}" for x, y in places)


def _labels(columns: list[Column], character_width: float) -> list[Label]:
    """The newest releases get their room first, and one that finds none has only its line."""
    labels, free_until = [], [100.0] * LABEL_ROWS
    for column in reversed(columns):
        text = one_line(column.release_names, LABEL_LENGTH)
        width = (len(text) + 1) * character_width
        faces_left = column.left + width > 100
        begins = column.left - width * faces_left
        if (row := next((row for row, limit in enumerate(free_until) if begins + width <= limit), None)) is not None:
            free_until[row] = begins
            labels.append(Label(text, column.left, row, faces_left))
    return labels
