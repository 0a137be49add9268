"""The overview's figures, which read all of a team's incidents. A large team's are stored, as ids and numbers."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.utils import timezone
from pydantic import BaseModel

from apps.fixes.models import Fix, Verdict
from apps.incidents.groups import Category, Problem, Problems
from apps.problems import listing
from apps.problems.listing import Activity
from apps.retrieval.query.filters import Filters
from apps.taxonomy import summaries, trends
from apps.teams.models import Team

# Up to this many incidents, the figures are worked out for each visit.
LARGE = 2000

NEW_DAYS, WEEKS, PROBLEMS_SHOWN = 7, 12, 5


class StoredTrend(NamedTuple):
    category: int
    total: int
    weekly: list[int]
    growth: float | None
    interval: tuple[float, float] | None


class Figures(BaseModel):
    taken_at: datetime
    counts: dict[str, int]
    by_category: list[StoredTrend]
    proposed: list[int]  # the categories that would have members
    activity: dict[int, Activity]  # of the problems that the page showed then

    def trends_for(self, team: Team) -> list[trends.Trend]:
        found = Category.objects.visible_to(team).select_related("parent").in_bulk([t[0] for t in self.by_category])
        return [trends.Trend(found[each.category], *each[1:]) for each in self.by_category if each.category in found]


class Lists(NamedTuple):
    biggest: list[Problem]
    new: list[Problem]  # and not among the biggest
    regressed: list[Problem]


def is_large(team: Team) -> bool:
    return team.incidents.order_by("pk")[LARGE:].exists()


def is_new(problem: Problem) -> bool:
    return problem.state == Problem.State.OPEN and problem.first_seen >= timezone.now() - timedelta(NEW_DAYS)


def lists(team: Team) -> Lists:
    unresolved, new, regressed = _problems(team)
    biggest = list(unresolved[:PROBLEMS_SHOWN])
    others = new.exclude(pk__in=[problem.pk for problem in biggest])
    return Lists(biggest, list(others[:PROBLEMS_SHOWN]), list(regressed[:PROBLEMS_SHOWN]))


def take(team: Team, shown: Lists) -> Figures:
    taken_at, (unresolved, new, regressed) = timezone.now(), _problems(team)
    found = trends.by_week(trends.diagnosed(team, Filters(scope="own")), trends.weeks(WEEKS))
    has_proposals = Category.objects.visible_to(team).filter(state=Category.State.PROPOSED).exists()
    listed = summaries.of_all(team) if has_proposals else []
    return Figures(
        taken_at=taken_at,
        counts={
            "incidents": team.incidents.filter(withdrawn_at=None).count(),
            "diagnosed": sum(trend.total for trend in found),
            "unresolved": unresolved.count(),
            "new": new.count(),
            "regressed": regressed.count(),
            "verified": Fix.objects.filter(team=team, verdict=Verdict.VERIFIED).count(),
        },
        by_category=[StoredTrend(t.category.pk, t.total, t.weekly, t.growth, t.interval) for t in found if t.category],
        proposed=[each.category.pk for each in listed if each.count and each.category.state == Category.State.PROPOSED],
        activity=listing.activities([problem for problems in shown for problem in problems]),
    )


def _problems(team: Team) -> tuple[Problems, Problems, Problems]:
    unresolved = listing.ProblemFilter(state="unresolved", order="occurrences").problems(team)
    new = unresolved.filter(first_seen__gte=timezone.now() - timedelta(NEW_DAYS), state=Problem.State.OPEN)
    return unresolved, new, unresolved.filter(state=Problem.State.REGRESSED)
