from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.views.decorators.http import require_POST
from pydantic import BaseModel

from apps.core import bodies, limits
from apps.core.errors import Refusal
from apps.incidents.models import Incident
from apps.ingest import uploads
from apps.ingest.formats import detect
from apps.ingest.models import Piece
from apps.ingest.uploads import Status
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Visibility
from apps.web import posts
from apps.web.access import FIRST_PROJECT, chosen_project, member_page

RECENT = 15


class Options(BaseModel):
    project: str = FIRST_PROJECT
    confirmed: bool = False
    shared: bool = False  # as the page showed it, whatever the project's default has become since


@member_page
def page(request: HttpRequest, actor: Actor) -> HttpResponse:
    choices, last = list(projects.live(actor.team)), actor.team.memberships.get(user=actor.user).last_upload_project_id
    context = {
        "projects": choices,
        "chosen": min(choices, key=lambda p: (p.pk != last, p.default_visibility == Visibility.HUB), default=None),
        "limit_mb": limits.MAX_REQUEST_MB,
        "first_project": FIRST_PROJECT,
    }
    return TemplateResponse(request, "web/uploads.html", context | _listed(actor))


@member_page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    return TemplateResponse(request, "web/_uploads.html", _listed(actor))


@require_POST
@member_page
def receive(request: HttpRequest, actor: Actor) -> HttpResponse:
    """The body is the file itself, since Django would read a form's files before the view could keep them in memory."""
    options = posts.form(request.GET, Options)
    project = chosen_project(actor, options.project)
    try:
        reading = detect.read_body(bodies.read(request))
    except Refusal as refusal:
        refusal.detail = refusal.detail.replace(bodies.BODY, "The file")
        raise
    visibility = Visibility.HUB if options.shared else Visibility.TEAM
    uploads.accept(actor, project, reading, visibility=visibility, confirmed=options.confirmed)
    actor.team.memberships.filter(user=actor.user).update(last_upload_project=project)
    return HttpResponse(status=202)


@require_POST
@member_page
def retry(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    uploads.retry(actor, get_object_or_404(actor.team.uploads, uid=id))
    return redirect("uploads")


def _listed(actor: Actor) -> dict[str, Any]:
    """A held upload stays in the list however old it is."""
    mine = actor.team.uploads.select_related("project").order_by("-pk")
    held = mine.filter(pk__in=Piece.objects.filter(team=actor.team, state=Piece.State.HELD).values("upload"))
    found = uploads.progress_of(list(dict.fromkeys([*held[:RECENT], *mine[:RECENT]])))
    firsts = [progress.incidents[0] for progress in found if progress.incidents]
    titles = dict(Incident.objects.filter(uid__in=firsts).values_list("uid", "title"))
    return {
        "uploads": [(progress, titles.get(next(iter(progress.incidents), ""))) for progress in found],
        "is_busy": any(progress.status in (Status.QUEUED, Status.RUNNING) for progress in found),
    }
