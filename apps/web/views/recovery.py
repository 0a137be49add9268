"""Having the hub write a fix, how its strategies compare, and a project's manual."""

from typing import Any

from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django_htmx.http import HttpResponseClientRefresh
from pydantic import BaseModel

from apps.fixes.drafts import Strategy
from apps.fixes.overview import Overview, overview
from apps.incidents.models import Incident
from apps.jobs.models import Status
from apps.recovery import comparison
from apps.recovery.manual import manual_of
from apps.recovery.models import Recovery
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Team
from apps.usecases.recoveries import start_recovery
from apps.web import posts
from apps.web.access import member_form, member_page, viewed_project, visible_incident


class Choice(BaseModel):
    strategy: Strategy | None = None  # all that can be run


@member_form
def recover(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    incident, chosen = visible_incident(actor, id), posts.form(request.POST, Choice).strategy
    with transaction.atomic():
        for strategy in [chosen] if chosen else possible_strategies(overview(incident, actor.team)):
            start_recovery(actor, incident, strategy)
    return redirect(f"{incident.get_absolute_url()}#fixes")


@member_page
def progress(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = get_object_or_404(Recovery, team=actor.team, uid=id, incident__in=Incident.objects.visible_to(actor.team))
    if found.status == Status.READY:
        return HttpResponseClientRefresh()
    return TemplateResponse(request, "web/_recovery.html", {"recovery": found})


@member_page
def page(request: HttpRequest, actor: Actor) -> HttpResponse:
    project = viewed_project(actor, posts.text(request.GET, "project"))
    context: dict[str, Any] = {"project": project, "projects": projects.live(actor.team)}
    if project:
        rows = comparison.compare(actor.team, Incident.objects.filter(project=project))
        context |= {"strategy_rows": rows, "manual": manual_of(project)}
    return TemplateResponse(request, "web/recovery.html", context)


@member_page
def manual(request: HttpRequest, actor: Actor) -> HttpResponse:
    if (project := viewed_project(actor, posts.text(request.GET, "project"))) is None:
        raise Http404
    download = {"Content-Disposition": f'attachment; filename="manual_{project.slug}.md"'}
    return HttpResponse(manual_of(project).markdown, "text/markdown; charset=utf-8", headers=download)


def waiting_or_failed(incident: Incident, team: Team) -> list[Recovery]:
    """A failure shows until its strategy is asked for again."""
    latest = {found.strategy: found for found in incident.recoveries.filter(team=team).defer("sealed")}
    return [found for found in latest.values() if found.status != Status.READY]


def possible_strategies(seen: Overview) -> list[Strategy]:
    return [strategy for strategy in Strategy if seen.diagnosis or strategy != Strategy.DIAGNOSIS]
