from datetime import timedelta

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


@member_page
def overview(request: HttpRequest, actor: Actor) -> HttpResponse:
    team = actor.team
    latest = listing.of_team(team).live().order_by("-last_seen")
    new = latest.filter(first_seen__gte=timezone.now() - timedelta(NEW_DAYS), state=Problem.State.OPEN)
    regressed = latest.filter(state=Problem.State.REGRESSED)
    all_trends = trends.by_week(trends.diagnosed(team, Filters(scope="own")), trends.weeks(12))
    found = [trend for trend in all_trends if trend.category]
    context = {
        "counts": {
            "incidents": team.incidents.filter(withdrawn_at=None).count(),
            "diagnosed": sum(trend.total for trend in all_trends),
            "new": new.count(),
            "regressed": regressed.count(),
            "verified": Fix.objects.filter(team=team, verdict=Verdict.VERIFIED).count(),
        },
        "new": new[:SHOWN],
        "regressed": regressed[:SHOWN],
        "growing": [trend for trend in found if trend.is_growing],
        "largest": found[:SHOWN],
        "traffic": _traffic(team),
        "to_review": len(to_review(actor)),
    }
    return TemplateResponse(request, "web/overview.html", context)


def _traffic(team: Team) -> list[tuple[Project, Rate]]:
    week = Selection(since=run_filters.start_of(f"{NEW_DAYS}d"))
    active = by_latest_run(team).filter(latest_day__gte=week.since)[:SHOWN]  # type: ignore[misc]
    return [(project, rate) for project in active if (rate := Rates(project, week).total).runs]
