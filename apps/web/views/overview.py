from datetime import timedelta
from typing import NamedTuple

from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from apps.core import replicas
from apps.incidents.groups import Category
from apps.problems import listing, snapshots
from apps.problems.snapshots import NEW_DAYS
from apps.runs.rates import Rate, Rates
from apps.runs.selection import Selection
from apps.teams.access import Actor
from apps.teams.models import Project, Team
from apps.usecases.categories import may_review
from apps.usecases.overviews import figures_of
from apps.web import run_filters
from apps.web.access import by_latest_run, member_page

SHOWN = 6


class Traffic(NamedTuple):
    project: Project
    rate: Rate
    is_recent: bool  # then the rate is of the last seven days, and otherwise of all time
    week_before: Rate | None


@member_page
def overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    team, lists = actor.team, snapshots.lists(actor.team)
    figures, is_stored = figures_of(team, lists)
    summaries = {each.pk: each for each in listing.summaries(list(set().union(*lists)), figures.activity)}
    found = figures.trends_for(team)
    proposed = Category.objects.visible_to(team).filter(pk__in=figures.proposed, state=Category.State.PROPOSED)
    context = {
        "counts": figures.counts,
        "counted_at": figures.taken_at if is_stored else None,
        **{name: [summaries[problem.pk] for problem in problems] for name, problems in lists._asdict().items()},
        "marked_new": [problem.pk for problem in lists.biggest if snapshots.is_new(problem)],
        "growing": [trend for trend in found if trend.is_growing],
        "largest": found[:SHOWN],
        "traffic": replicas.read(lambda: _traffic(team)),
        "to_review": sum(may_review(actor, category) for category in proposed),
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
