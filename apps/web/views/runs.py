"""The Runs page. Its figures and charts read the tallies, so they cost the same however many runs there are."""

from typing import Any

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from apps.core import replicas
from apps.core.errors import Invalid
from apps.runs.outcomes import Outcome
from apps.runs.overview import overviews
from apps.runs.rates import Rate, Rates
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Project
from apps.web import charts, keyset, posts, rate_charts, run_filters
from apps.web.access import member_page, viewed_project

VALUES_SHOWN = 20
PROBLEMS_OFFERED = 30

# Unknown runs count as not failed, so shares of them that are this far apart bias a comparison.
UNKNOWN_GAP = 0.2


@member_page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    sent = request.GET
    if (tidy := _tidied(sent)) != sent.dict():
        return redirect(reverse("runs", query=tidy))
    project = viewed_project(actor, posts.text(sent, "project"))
    context: dict[str, Any] = {"project": project, "projects": projects.live(actor.team)}
    if project is None or not project.tallies.exists():
        return TemplateResponse(request, "web/runs.html", context | {"is_empty": True})
    try:
        return TemplateResponse(request, "web/runs.html", context | replicas.read(lambda: _found(actor, project, sent)))
    except Invalid as refusal:
        return TemplateResponse(request, "web/runs.html", context | {"error": refusal.detail}, status=refusal.status)


def _tidied(sent: QueryDict) -> dict[str, str]:
    """A form sends its empty fields too, and the address is there to be shared."""
    given = {name: value for name in sent if (value := posts.text(sent, name))}
    if given.get("period") == "dates":
        del given["period"]
    elif "period" in sent:
        given = {name: value for name, value in given.items() if name not in ("since", "before")}
    return given


def _found(actor: Actor, project: Project, sent: QueryDict) -> dict[str, Any]:
    asked = run_filters.read(sent)
    own_problems = project.problems.live()
    problem = project.problems.find(asked.problem) if asked.problem else None
    if asked.problem and problem is None:
        raise Invalid("The project has no such problem.")
    rates = rate_charts.finest_rates(project, asked)
    rows = asked.runs(project)
    if asked.wanted_tags and rates.cells:  # or finding an old release's runs would pass over all the newer ones
        rows = rows.filter(happened_at__lt=max(cell.start for cell in rates.cells) + charts.DAY)
    page = keyset.page_of(rows, posts.text(sent, "older"), posts.text(sent, "newer"))
    return {
        "asked": asked,
        "periods": run_filters.PERIODS,
        "tag_choices": run_filters.tag_choices(project.tag_sets.all(), asked.wanted_tags),
        "problem": problem,
        "problems": dict.fromkeys(filter(None, [problem, *own_problems.order_by("-last_seen")[:PROBLEMS_OFFERED]])),
        "kept_by_filters": (*run_filters.OF_THE_LIST, "by", "baseline", "candidate"),
        "outcomes": list(Outcome),
        "is_filtered": bool(asked.since or asked.before or asked.problem or asked.wanted_tags),
        "list_is_filtered": any(getattr(asked, name) for name in run_filters.OF_THE_LIST),
        "total": rates.total,
        "chart": rate_charts.time_chart(project, rates, of_problem=bool(problem)) if rates.cells else None,
        "page": page,
        "runs": overviews(page.runs),
    } | _by_tag(rates, sent)


def _by_tag(rates: Rates, sent: QueryDict) -> dict[str, Any]:
    if not (names := rates.tag_names):
        return {}
    if (by := posts.text(sent, "by")) not in names:
        likeliest = sorted(names, key=lambda name: name != "release")
        by = next((name for name in likeliest if len(rates.by_tag(name)) > 1), likeliest[0])
    found = rates.by_tag(by)
    rows, top = charts.by_value(found[:VALUES_SHOWN])
    context = {"tag_names": names, "by": by, "by_parameter": run_filters.parameter(by), "rows": rows, "rows_top": top}
    return context | {"values_left_out": len(found) - len(rows)} | _compared(rates, by, found, sent)


def _compared(rates: Rates, by: str, found: list[Rate], sent: QueryDict) -> dict[str, Any]:
    """The newest two, unless the address names others that the filters have left."""
    values = [rate.value for rate in found if rate.value is not None and rate.rate is not None]
    if len(values) < 2:
        return {}
    candidate, baseline = posts.text(sent, "candidate"), posts.text(sent, "baseline")
    if not {candidate, baseline} <= set(values):
        candidate, baseline = values[:2]
    offered = dict.fromkeys([*values[: run_filters.VALUES_OFFERED], candidate, baseline])
    comparison = rates.compare(by, baseline, candidate)
    gap = abs((comparison.candidate.unknown_share or 0) - (comparison.baseline.unknown_share or 0))
    return {"values": list(offered), "comparison": comparison, "unknown_differs": gap >= UNKNOWN_GAP}
