from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse

from apps.core.errors import Invalid
from apps.fixes.models import Fix
from apps.fixes.overview import overviews
from apps.history import log
from apps.incidents.groups import Problem
from apps.incidents.models import Incident
from apps.problems import listing as problems
from apps.problems.changes import Change
from apps.runs.rates import Rates
from apps.runs.selection import Selection
from apps.teams.access import Actor
from apps.teams.rights import Right
from apps.usecases.merges import merge_problems, split_problem
from apps.usecases.problems import change_problems
from apps.web import posts
from apps.web.access import member_form, member_page

PER_PAGE = 30
FIXES_OFFERED = 50
EVENTS_SHOWN = 20
ORDERS = {"recent": "-last_seen", "frequent": "-occurrences"}


@member_page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    state, order = posts.text(request.GET, "state"), posts.text(request.GET, "order")
    rows = problems.of_team(actor.team).live().order_by(ORDERS.get(order, ORDERS["recent"]), "-pk")
    counts = dict(actor.team.problems.live().values_list("state").annotate(Count("pk")))
    context = {
        "page": Paginator(rows.filter(state=state) if state else rows, PER_PAGE).get_page(request.GET.get("page")),
        "states": [(name, counts.get(name, 0)) for name in Problem.State.values],
        "total": sum(counts.values()),
        "state": state,
        "order": order,
    }
    return TemplateResponse(request, "web/problems.html", context)


@member_page
def problem(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = get_object_or_404(problems.of_team(actor.team), uid=id)
    incidents = Incident.objects.filter(recurrence__problem=found).order_by("-pk")
    page = Paginator(incidents.values_list("pk", flat=True), PER_PAGE).get_page(request.GET.get("page"))
    visible = Fix.objects.visible_to(actor.team)
    context = {
        "problem": (summary := problems.summaries([found])[0]),
        "rate": Rates(found.project, Selection(problem=found.uid)).total,
        "resolving_fix": summary.resolution and visible.filter(pk=summary.resolution.fix_id or 0).first(),
        "page": page,
        "timeline": log.timeline(found, EVENTS_SHOWN),
        "results": overviews(incidents.filter(pk__in=list(page)), actor.team),
        "fixes": visible.filter(incident__in=incidents).worth_trying()[:FIXES_OFFERED],
        "can_split": actor.can_write and page.paginator.count > 1,
    }
    return TemplateResponse(request, "web/problem.html", context)


@member_form
def change(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found, action = get_object_or_404(actor.team.problems, uid=id), posts.text(request.POST, "action")
    if action == "split":
        found = split_problem(actor, found, posts.texts(request.POST, "incident"))
        messages.success(request, "They are this new problem now.")
    elif action == "reopen":
        change_problems(actor, [found], Change(state="open"))
    else:
        uid = posts.text(request.POST, "fix")
        change_problems(
            actor,
            [found],
            Change(state="resolved"),
            get_object_or_404(Fix.objects.visible_to(actor.team), uid=uid) if uid else None,
        )
    return redirect("problem", found.uid)


@member_form
def merge(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require(Right.WRITE)
    chosen = list(actor.team.problems.filter(uid__in=posts.texts(request.POST, "problem")).order_by("first_seen"))
    if len(chosen) < 2:
        raise Invalid("Tick two or more problems to merge.")
    merge_problems(actor, chosen[0], chosen[1:])
    messages.success(request, f"{len(chosen)} problems are one now.")
    return redirect("problem", chosen[0].uid)
