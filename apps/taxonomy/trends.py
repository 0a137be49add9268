"""Counts of incidents by category: over the weeks, and by where they happened, always beside the base rate."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from django.db import models
from django.db.models import F, QuerySet, Value
from django.db.models.functions import Concat, Greatest, TruncDate
from django.utils import timezone

from apps.fixes.statistics import Count, difference_interval, wilson_interval
from apps.incidents.groups import Category
from apps.incidents.models import Diagnosis, happened_at
from apps.retrieval.query.filters import Filters
from apps.taxonomy import causes
from apps.teams.models import Team

# The last weeks are compared with as many before them.
RECENT_WEEKS = 4
MAX_SHARES = 6
FACETS: dict[str, Any] = {
    "framework": F("incident__framework"),
    "agent": F("agent"),
    "project": Concat("incident__team__slug", Value("/"), "incident__project__slug", output_field=models.TextField()),
}


@dataclass(frozen=True)
class Trend:
    category: Category | None  # None: uncategorised
    total: int
    weekly: list[int]
    growth: float | None  # of its share of the diagnosed incidents, in the recent weeks
    interval: tuple[float, float] | None

    @property
    def is_growing(self) -> bool:
        return self.interval is not None and self.interval[0] > 0


@dataclass(frozen=True)
class Share:
    value: str | None
    incidents: int
    share: float
    interval: tuple[float, float]
    base_rate: float

    @property
    def stands_out(self) -> bool:
        return self.interval[0] > self.base_rate


def diagnosed(team: Team, filters: Filters | None = None) -> QuerySet[Any]:
    """The best diagnosis of each incident, with its `category`."""
    best = causes.best(team).with_category(team)
    only = filters.incidents(team) if filters else None
    return best if only is None else best.filter(incident__in=only)


def weeks(count: int) -> list[date]:
    """Their Mondays, ending with this week's."""
    today = timezone.now().date()
    return [today - timedelta(today.weekday(), weeks=back) for back in reversed(range(count))]


def by_week(diagnoses: QuerySet[Any], mondays: Sequence[date]) -> list[Trend]:
    """The largest first. Postgres counts by day, with all that is too old to matter on one day."""
    today = timezone.now().date()
    too_old = min(mondays[0], today - timedelta(weeks=2 * RECENT_WEEKS)) - timedelta(1)
    totals = Counter[int | None]()
    weekly: dict[int | None, Counter[date]] = defaultdict(Counter)
    periods: dict[int, Counter[int | None]] = defaultdict(Counter)
    days = diagnoses.values_list("category", Greatest(TruncDate(happened_at("incident__")), Value(too_old)))
    for pk, day, count in days.annotate(models.Count("pk")).order_by("category"):
        totals[pk] += count
        weekly[pk][day - timedelta(day.weekday())] += count
        periods[(today - day).days // (7 * RECENT_WEEKS)][pk] += count
    categories, trends = Category.objects.select_related("parent").in_bulk(totals.keys() - {None}), []
    for pk, total in totals.most_common():
        now, before = (Count(periods[n][pk], periods[n].total()) for n in (0, 1))
        comparable = now.trials and before.trials
        growth = now.hits / now.trials - before.hits / before.trials if comparable else None
        interval = difference_interval(now, before) if comparable else None
        trends.append(Trend(categories.get(pk), total, [weekly[pk][monday] for monday in mondays], growth, interval))
    return trends


def weekly_sum(trends: Sequence[Trend], mondays: Sequence[date]) -> list[int]:
    return [sum(trend.weekly[week] for trend in trends) for week in range(len(mondays))]


def shares(inside: QuerySet[Diagnosis], everything: QuerySet[Diagnosis]) -> dict[str, list[Share]]:
    found = {}
    for facet, column in FACETS.items():
        own, base = (
            Counter(dict(rows.order_by(column).values_list(column).annotate(models.Count("pk"))))
            for rows in (inside, everything)
        )
        found[facet] = [
            Share(value, n, n / own.total(), wilson_interval(Count(n, own.total())), base[value] / (base.total() or 1))
            for value, n in own.most_common(MAX_SHARES)
        ]
    return found
