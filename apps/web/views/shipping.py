"""Fixes that have shipped, and what production shows of them."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from apps.core.errors import Invalid
from apps.fixes.models import Fix
from apps.problems import states
from apps.shipping.drafts import ShipmentDraft
from apps.shipping.models import Shipment
from apps.shipping.report import Report, report_of
from apps.teams.access import Actor
from apps.teams.rights import Right
from apps.usecases.problems import resolve_as_offered
from apps.usecases.shipping import ship_fix, unship_fix
from apps.web import posts, undo
from apps.web.access import member_form, member_page
from apps.web.views.problems.finding import own_problem
from apps.web.views.problems.triage import tell_of_decision

RELEASES_SHOWN = 12


@member_page
def observation(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    """It counts weeks of runs, so it is fetched once the page is there."""
    report = _own(actor, id)
    periods = [("Before", report.seen.before), ("Since", report.seen.after)]
    top = max((period.interval[1] for _, period in periods if period), default=1)
    rows = [
        {"label": label, "period": p, "x": p.rate / top, "low": p.interval[0] / top, "high": p.interval[1] / top}
        for label, p in periods
        if p
    ]
    context = {
        "report": report,
        "rows": rows,
        "releases": report.seen.by_release[::-1][:RELEASES_SHOWN],
        "is_brief": "brief" in request.GET,
    }
    return TemplateResponse(request, "web/shipping/_observation.html", context)


@member_form
def ship(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require(Right.WRITE)
    if not (uid := posts.text(request.POST, "fix")):
        raise Invalid("Choose the fix that has shipped.")
    fix, draft = get_object_or_404(Fix.objects.visible_to(actor.team), uid=uid), posts.form(request.POST, ShipmentDraft)
    shipment = ship_fix(actor, fix, draft.release, own_problem(actor, draft.problem) if draft.problem else None)
    messages.success(request, "The fix is marked as shipped. Only your team sees that.")
    return posts.back(request, _place(_own(actor, shipment.uid)))


@member_form
def unship(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    report = _own(actor, id)
    unship_fix(actor, report.shipment)
    stays = " The problem stays resolved." * (report.problem.state == states.State.RESOLVED)
    fields = [("problem", report.problem.uid), ("release", report.shipment.release)]
    again = undo.Undo(reverse("ship_fix"), [("fix", report.fix.uid), *fields]) if report.fix else None
    undo.tell(request, f"The fix is no longer marked as shipped.{stays}", again)
    return redirect(report.problem)


@member_form
def resolve(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    report = _own(actor, id)
    resolve_as_offered(actor, report)
    tell_of_decision(request, [report.problem], "resolved in that release", report.problem.get_absolute_url())
    return redirect(report.problem)


def _own(actor: Actor, uid: str) -> Report:
    if report := report_of(get_object_or_404(Shipment.objects.visible_to(actor.team), uid=uid)):
        return report
    raise Http404


def _place(report: Report) -> str:
    return f"{report.problem.get_absolute_url()}#production"
