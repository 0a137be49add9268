from typing import Any

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from pydantic import BaseModel

from apps.contrast import explaining
from apps.core.errors import Gone
from apps.diagnosis import divergence, leads
from apps.incidents import storage
from apps.incidents.models import Incident
from apps.runs import lookup
from apps.runs.models import Run
from apps.runs.outcomes import Outcome
from apps.runs.overview import overviews
from apps.runs.shapes import Remarks
from apps.teams.access import Actor
from apps.web import beside, keyset, posts
from apps.web.access import member_page, viewed_project, visible_incident

ROWS_PER_PAGE = 100


class Asked(BaseModel):
    left: str = ""
    right: str = ""
    outcome: Outcome | None = None
    older: str = ""
    newer: str = ""


@member_page
def compare(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Until it has both runs, it offers a choice of the next."""
    asked = posts.form(request.GET, Asked)
    left = lookup.with_steps(actor.team, asked.left) if asked.left else None
    if not (left and asked.right):
        return TemplateResponse(request, "web/compare_choice.html", _choices(actor, left, asked))
    try:
        right = lookup.with_steps(actor.team, asked.right)
    except (Http404, Gone) as missing:
        error = missing.detail if isinstance(missing, Gone) else f"{actor.team} can see no such run or incident."
        context = _choices(actor, left, asked) | {"error": error}
        return TemplateResponse(request, "web/compare_choice.html", context, status=404)
    if (asked.left, asked.right) != (left.row.uid, right.row.uid):  # so that the address holds only ids
        return redirect(reverse("compare_runs", query={"left": left.row.uid, "right": right.row.uid}))
    return _compared(request, left, right)


@member_page
def of_incidents(request: HttpRequest, actor: Actor, id: str, other: str) -> HttpResponse:
    return _compared(request, *(lookup.with_steps(actor.team, uid) for uid in (id, other)))


def _compared(request: HttpRequest, left: lookup.Found, right: lookup.Found) -> HttpResponse:
    found = divergence.compare(left.trajectory.events, right.trajectory.events)
    context = {
        "pair": [left, right],
        "found": found,
        "page": Paginator(list(enumerate(found.rows)), ROWS_PER_PAGE).get_page(request.GET.get("page")),
        "pages_anchor": "#steps",
        "most_aligned": divergence.MAX_ALIGNED,
    }
    if found.lead is not None:
        context |= {
            "lead": found.rows[found.lead],
            "lead_page": found.lead // ROWS_PER_PAGE + 1,
            "position": found.position(),
            "lesser": sum(bool(row.weight) for row in found.rows[: found.lead]),
        }
    return TemplateResponse(request, "web/compare.html", context)


def _choices(actor: Actor, left: lookup.Found | None, asked: Asked) -> dict[str, Any]:
    """The runs whose steps are kept: of its own project, if that is the team's."""
    is_own = left is not None and left.row.team_id == actor.team.pk
    project = left.row.project if left and is_own else viewed_project(actor, "")
    runs = project.runs.filter(Q(incident__isnull=False) | Q(text__size__gt=0)) if project else Run.objects.none()
    if left:
        runs = runs.exclude(incident=left.row) if isinstance(left.row, Incident) else runs.exclude(pk=left.row.pk)
    page = keyset.page_of(runs.filter(outcome=asked.outcome) if asked.outcome else runs, asked.older, asked.newer)
    context = {"left": left, "asked": asked, "project": project, "page": page, "runs": overviews(page.runs)}
    context["outcomes"] = [outcome.value for outcome in Outcome]
    if left and is_own and project:
        nearest = explaining.in_project(project, left.trajectory, Remarks()).nearest_run
        context["nearest"] = overviews(list(runs.filter(pk=nearest or 0)))
    return context


@member_page
def beside_passed(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = visible_incident(actor, id)
    if found.team_id != actor.team.pk:  # runs never leave their team
        raise Http404
    trajectory = storage.read_trajectory(found)
    located = leads.of_incident(actor.team, found, trajectory)
    context = {
        "incident": found,
        "located": located,
        "problem": actor.team.problems.filter(recurrences__incident=found).first(),
    } | beside.context(actor.team, trajectory, located.nearest_passed_run)
    return TemplateResponse(request, "web/beside_passed.html", context)
