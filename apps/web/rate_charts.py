"""Reading a project's rates at the grain that suits a chart."""

from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from apps.runs.models import Tally
from apps.runs.rates import Rates
from apps.runs.selection import Selection
from apps.teams.models import Project
from apps.web import charts

# Runs that span no more than this are drawn by the hour, while the hours' tallies are kept.
SHORT, RECENT = timedelta(3), timedelta(30)


def finest_rates(project: Project, asked: Selection) -> Rates:
    rates = Rates(project, asked)
    starts = [cell.start for cell in rates.cells]
    if rates.grain == Tally.Grain.HOUR or not starts:
        return rates
    if max(starts) - min(starts) < SHORT and min(starts) > timezone.now() - RECENT:
        hours = Rates(project, asked.model_copy(update={"since": min(starts)}), hourly=True)
        return hours if hours.total.runs == rates.total.runs else rates  # runs from before an upgrade have no hours
    return rates


def time_chart(project: Project, rates: Rates, *, of_problem: bool = False) -> charts.TimeChart:
    starts = [cell.start for cell in rates.cells]
    first, day = min(starts), min(starts).replace(hour=0)
    earlier = Q(grain=Tally.Grain.DAY, start__lt=day) | Q(grain=Tally.Grain.HOUR, start__gte=day, start__lt=first)
    counted = project.tallies.filter(earlier).exclude(passed=0, failed=0, unknown=0)
    old = project.tag_sets.filter(pk__in=counted.values("tags"))
    releases = {values.get("release") for values in old.values_list("values", flat=True)}
    if rates.grain == Tally.Grain.HOUR and max(starts) - first >= SHORT:
        days = [cell._replace(start=cell.start.replace(hour=0)) for cell in rates.cells]
        return charts.over_time(days, releases, hourly=False, of_problem=of_problem)
    return charts.over_time(rates.cells, releases, hourly=rates.grain == Tally.Grain.HOUR, of_problem=of_problem)
