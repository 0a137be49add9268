"""One problem's page."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse

from apps.core.errors import Invalid
from apps.fixes.models import Fix
from apps.fixes.overview import HEAVY
from apps.history import log
from apps.incidents.models import Diagnosis
from apps.lessons import shared_fixes
from apps.problems import states
from apps.problems.details import Details
from apps.runs.releases import Releases
from apps.teams.access import Actor
from apps.teams.models import Role
from apps.teams.rights import Right
from apps.usecases.problem_diagnoses import clear_problem_diagnosis, confirm_for_problem, diagnose_problem
from apps.web import charts, posts, rate_charts, run_filters
from apps.web.access import member_form, member_page
from apps.web.views.problems.finding import own_problem, successor

PER_PAGE = 15
EVENTS_SHOWN = 20
RELEASES_SHOWN = 12


@member_page
def problem(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = successor(actor, id)
    if found.uid != id:
        messages.info(request, "The problem at that link has become part of this one.")
        return redirect(found)
    details = Details(found)
    unshown = [f"incident__{name}" for name in HEAVY if not name.startswith("project__")]
    members = found.recurrences.select_related("incident", "fingerprint").defer(*unshown)
    resolution, visible_fixes = details.summary.resolution, Fix.objects.visible_to(actor.team)
    may_work = Q(user__is_active=True) & ~Q(role=Role.VIEWER) | Q(pk=found.assignee_id)
    assignable = list(actor.team.memberships.filter(may_work).select_related("user").order_by("user__email"))
    context = {
        "problem": details.summary,
        "project": found.project,
        "details": details,
        "decision": states.triage_of(found),
        "resolving_fix": resolution and visible_fixes.filter(pk=resolution.fix_id or 0).first(),
        "releases": _later_releases(details),
        "page": Paginator(members.order_by("-pk"), PER_PAGE).get_page(request.GET.get("page")),
        "has_several_faults": found.fingerprints.values("digest").distinct().count() > 1,
        "shared_fixes": shared_fixes.for_problem(found),
        "assignable": assignable,
        "mention_example": next((str(m.user) for m in assignable if m.user != actor.user), actor.name).partition("@")[
            0
        ],
        "timeline": log.timeline(found, EVENTS_SHOWN),
    }
    return TemplateResponse(request, "web/problems/problem.html", context | _rates(details))


@member_page
def evidence(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    """It reads many runs, so it is fetched once the page is there."""
    return TemplateResponse(request, "web/problems/_evidence.html", {"details": Details(successor(actor, id))})


@member_form
def diagnose(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found, sent = own_problem(actor, id), request.POST
    actor.require(Right.WRITE)
    if posts.text(sent, "action") == "take_back":
        clear_problem_diagnosis(actor, found)
        messages.success(request, "The diagnosis is no longer the whole problem's. Its own incident keeps it.")
        return redirect(found)
    if uid := posts.text(sent, "diagnosis"):
        confirm_for_problem(actor, found, get_object_or_404(Diagnosis.objects.visible_to(actor.team), uid=uid))
    elif explanation := posts.text(sent, "explanation"):
        diagnose_problem(actor, found, explanation)
    else:
        raise Invalid("“What goes wrong” must not be empty.")
    messages.success(request, "The diagnosis is confirmed for the whole problem, and each of its incidents shows it.")
    return redirect(found)


def _rates(details: Details) -> dict[str, Any]:
    project, uid = details.problem.project, details.problem.uid
    rates = rate_charts.finest_rates(project, run_filters.read(runs_query := QueryDict(f"problem={uid}")))
    rows, top = charts.by_value(details.by_release[:RELEASES_SHOWN])
    return {
        "runs_query": runs_query,
        "total": rates.total,
        "chart": rate_charts.time_chart(project, rates, of_problem=True) if rates.cells else None,
        "rows": rows,
        "rows_top": top,
        "values_left_out": len(details.by_release) - len(rows),
    }


def _later_releases(details: Details) -> list[str]:
    """Those that can hold its fix, the newest first."""
    known, last = Releases(details.problem.project_id).all, details.summary.last_release
    return known[known.index(last) + 1 if last in known else 0 :][::-1][: run_filters.VALUES_OFFERED]
