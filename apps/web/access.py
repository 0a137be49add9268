"""Authorisation for pages. A person acts for one of their teams at a time."""

import functools
from collections.abc import Callable
from datetime import timedelta
from typing import Any, cast

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.db.models import Exists, F, OuterRef, QuerySet, Subquery
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect, render
from django.template.response import TemplateResponse
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from apps.core.errors import Forbidden, Invalid, Refusal
from apps.incidents.models import Incident
from apps.redaction.errors import RedactionFailed
from apps.runs.models import Run, Tally
from apps.teams import projects, throttle
from apps.teams.access import Actor
from apps.teams.models import Membership, Project, Team, User
from apps.teams.rights import Right
from apps.usecases.teams import ensure_project, switch_team

View = Callable[..., HttpResponse]

# A team without a project gets this one with its first upload or token.
FIRST_PROJECT = "runs"


def memberships(request: HttpRequest) -> list[Membership]:
    """The active one first."""
    user = cast(User, request.user)
    found = user.memberships.select_related("team").order_by("pk")
    return sorted(found, key=lambda membership: membership.team_id != user.active_team_id)


def activate(request: HttpRequest, team: Team) -> None:
    switch_team(cast(User, request.user), team)


def member_page(view: View) -> View:
    """The view gets the actor after the request, and its template gets `actor`, `team` and `other_teams`."""

    @never_cache
    @functools.wraps(view)
    def guarded(request: HttpRequest, **path: Any) -> HttpResponse:
        if not request.user.is_authenticated:
            return _signed_out(request)
        if not (mine := memberships(request)):
            if request.user.is_administrator and request.method == "GET" and not is_scripted(request):
                return redirect("admin")
            return _refused(request, "You are not in a team. Ask a team's owner for an invitation link.", 403)
        acting, response = _answer(view, request, path, mine)
        return _finished(request, response, acting, mine)

    return guarded


def administrator_page(view: View) -> View:
    """The view gets the user after the request. It acts for no team of theirs, and they need have none."""

    @never_cache
    @functools.wraps(view)
    def guarded(request: HttpRequest, **path: Any) -> HttpResponse:
        if not isinstance(request.user, User):
            return _signed_out(request)
        try:
            if not request.user.is_administrator:
                raise Forbidden("Only the hub's administrator can open this.")
            response = view(request, request.user, **path)
        except Http404:
            response = _refused(request, "It has been renamed or deleted.", 404)
        except Refusal as refusal:
            response = _refused(request, refusal.detail, refusal.status, refusal.headers)
        mine = memberships(request)
        return _finished(request, response, next(iter(mine), None), mine)

    return guarded


def _signed_out(request: HttpRequest) -> HttpResponse:
    if is_scripted(request):
        return _refused(request, "You are signed out. Sign in from another tab, then try again here.", 401)
    return redirect_to_login(request.get_full_path())


def _finished(
    request: HttpRequest, response: HttpResponse, acting: Membership | None, mine: list[Membership]
) -> HttpResponse:
    if isinstance(response, TemplateResponse) and acting:
        others = [membership.team for membership in mine if membership != acting]
        teams = {"actor": Actor.of_member(acting), "team": acting.team, "other_teams": others}
        response.context_data = {**teams, **(response.context_data or {})}
    if isinstance(response, HttpResponseRedirect) and is_scripted(request):
        return HttpResponse(status=204, headers={"Location": response.url})  # the script goes there itself
    return response


def member_form(view: View) -> View:
    return require_POST(member_page(view))


def visible_incident(actor: Actor, uid: str) -> Incident:
    return get_object_or_404(Incident.objects.visible_to(actor.team).select_related("project__team"), uid=uid)


def own_run(actor: Actor, uid: str) -> Run:
    return get_object_or_404(Run.objects.select_related("project__team"), team=actor.team, uid=uid)


def by_latest_run(team: Team) -> QuerySet[Project]:
    """The team's projects, each with the `latest_day` on which it had runs. Those with a recent rate come first."""
    days = Tally.objects.filter(project=OuterRef("pk"), grain=Tally.Grain.DAY).order_by("-start")
    dated = projects.live(team).select_related("team").annotate(latest_day=Subquery(days.values("start")[:1]))
    traffic = days.filter(start__gte=timezone.now() - timedelta(7)).exclude(passed=0, unknown=0)
    return dated.order_by(Exists(traffic).desc(), F("latest_day").desc(nulls_last=True), "slug")


def viewed_project(actor: Actor, name: str) -> Project | None:
    """By its slug, or as TEAM/PROJECT. With no name, one that had runs last, if the team has any project."""
    if not name:
        return by_latest_run(actor.team).first()
    slug = name.removeprefix(f"{actor.team}/")
    if not (projects.SLUG.fullmatch(slug) and (project := projects.find(f"{actor.team}/{slug}"))):
        raise Http404
    if project.deleted_at:
        raise projects.ProjectDeleted(project)
    return project


def chosen_project(actor: Actor, slug: str) -> Project:
    actor.require(Right.WRITE)
    if slug == FIRST_PROJECT and not actor.team.projects.exists():
        ensure_project(f"{actor.team}/{FIRST_PROJECT}")
    if not (projects.SLUG.fullmatch(slug) and (project := projects.find(f"{actor.team}/{slug}"))):
        raise Invalid("Your team has no such project. It may have been deleted; reload the page.")
    return project


def refused_page(request: HttpRequest, detail: str, status: int) -> HttpResponse:
    """For views that act for no team."""
    return render(request, "web/refused.html", {"detail": detail}, status=status)


def _answer(
    view: View, request: HttpRequest, path: dict[str, Any], mine: list[Membership]
) -> tuple[Membership, HttpResponse]:
    """A page's forms and scripts name its team, since another tab may have switched teams while it was open."""
    if named := request.headers.get("X-Team") or request.POST.get("acting_for"):
        candidates = [
            membership for membership in mine if named in (membership.team.slug, *membership.team.former_slugs)
        ]
        if not candidates:
            return mine[0], _refused(request, "You are no longer in the team that this page was opened for.", 403)
        if request.method == "POST" and candidates[0] != mine[0]:
            activate(request, candidates[0].team)
    else:  # a link from a colleague should open, whichever of one's teams is active
        candidates = mine if request.method == "GET" else mine[:1]
    for membership in candidates:
        try:
            response = _call(view, request, path, Actor.of_member(membership))
        except Http404:
            continue
        if membership != candidates[0]:
            activate(request, membership.team)
            messages.info(request, f"This is the team {membership.team}'s, so you have switched to it.")
        return membership, response
    if is_scripted(request):
        return candidates[0], _refused(request, "It has been deleted, or your team may not see it.", 404)
    return candidates[0], TemplateResponse(request, "404.html", status=404)


def _call(view: View, request: HttpRequest, path: dict[str, Any], actor: Actor) -> HttpResponse:
    try:
        throttle.count_request(actor.team)
        return view(request, actor, **path)
    except RedactionFailed:
        return _refused(request, "The text could not be redacted, so nothing was changed; try again.", 503)
    except Refusal as refusal:
        return _refused(request, refusal.detail, refusal.status, refusal.headers)


def is_scripted(request: HttpRequest) -> bool:
    return "X-Requested-With" in request.headers


def _refused(request: HttpRequest, detail: str, status: int, headers: dict[str, str] | None = None) -> HttpResponse:
    if is_scripted(request):  # the page's script shows it in place
        return HttpResponse(detail, "text/plain; charset=utf-8", status, headers=headers)
    return TemplateResponse(request, "web/refused.html", {"detail": detail}, status=status, headers=headers)
