from datetime import timedelta
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils import timezone

from apps.fixes.models import Fix, Verdict
from apps.incidents.groups import Problem
from apps.problems import listing
from apps.retrieval.query.filters import Filters
from apps.runs.rates import Rate, Rates
from apps.runs.selection import Selection
from apps.taxonomy import trends
from apps.teams.access import Actor
from apps.teams.models import Project, Team
from apps.web import run_filters
from apps.web.access import by_latest_run, member_page
from apps.web.views.taxonomy import to_review

NEW_DAYS = 7
SHOWN = 6
PROBLEMS_SHOWN = 5


class Traffic(NamedTuple):
    project: Project
    rate: Rate
    is_recent: bool  # then the rate is of the last seven days, and otherwise of all time
    week_before: Rate | None


@member_page
def overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    team = actor.team
    unresolved = listing.ProblemFilter(state="unresolved", order="occurrences").problems(team)
    new = unresolved.filter(first_seen__gte=timezone.now() - timedelta(NEW_DAYS), state=Problem.State.OPEN)
    regressed = unresolved.filter(state=Problem.State.REGRESSED)
    biggest = list(unresolved[:PROBLEMS_SHOWN])
    among_biggest = list(new.filter(pk__in=[problem.pk for problem in biggest]).values_list("pk", flat=True))
    lists = {
        "biggest": biggest,
        "new": list(new.exclude(pk__in=among_biggest)[:PROBLEMS_SHOWN]),
        "regressed": list(regressed[:PROBLEMS_SHOWN]),
    }
    summaries = {each.pk: each for each in listing.summaries(list(set().union(*lists.values())))}
    all_trends = trends.by_week(trends.diagnosed(team, Filters(scope="own")), trends.weeks(12))
    found = [trend for trend in all_trends if trend.category]
    context = {
        "counts": {
            "incidents": team.incidents.filter(withdrawn_at=None).count(),
            "diagnosed": sum(trend.total for trend in all_trends),
            "unresolved": unresolved.count(),
            "new": new.count(),
            "regressed": regressed.count(),
            "verified": Fix.objects.filter(team=team, verdict=Verdict.VERIFIED).count(),
        },
        **{name: [summaries[problem.pk] for problem in problems] for name, problems in lists.items()},
        "marked_new": among_biggest,
        "growing": [trend for trend in found if trend.is_growing],
        "largest": found[:SHOWN],
        "traffic": _traffic(team),
        "to_review": len(to_review(actor)),
    }
    return TemplateResponse(request, "web/overview.html", context)


def _traffic(team: Team) -> list[Traffic]:
    start, found = run_filters.start_of(f"{NEW_DAYS}d"), []
    earlier = start - timedelta(NEW_DAYS)
    for project in by_latest_run(team).filter(latest_day__isnull=False)[:SHOWN]:  # type: ignore[misc]
        cells = Rates(project, Selection(since=earlier)).cells
        if week := [cell for cell in cells if cell.start >= start]:
            found.append(Traffic(project, Rate(None, week), True, Rate(None, [c for c in cells if c.start < start])))
        elif (ever := Rates(project, Selection()).total).runs:
            found.append(Traffic(project, ever, False, None))
    return found
