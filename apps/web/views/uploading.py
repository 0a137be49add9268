from collections import Counter
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from pydantic import BaseModel

from apps.core import bodies, limits
from apps.core.errors import Refusal
from apps.incidents.models import Incident
from apps.ingest import progress
from apps.ingest.formats import detect
from apps.ingest.models import Piece
from apps.ingest.progress import Status
from apps.runs import tags
from apps.runs.models import Run
from apps.runs.outcomes import Outcome
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Visibility
from apps.usecases.uploads import accept_upload, retry_upload
from apps.web import posts
from apps.web.access import FIRST_PROJECT, chosen_project, member_form, member_page

RECENT = 15


class Options(BaseModel):
    project: str = FIRST_PROJECT
    confirmed: bool = False
    shared: bool = False  # as the page showed it, whatever the project's default has become since
    outcome: Outcome | None = None
    tag: tags.TagList | None = None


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


@member_form
def receive(request: HttpRequest, actor: Actor) -> HttpResponse:
    """The body is the file itself, since Django would read a form's files before the view could keep them in memory."""
    options = posts.form(request.GET, Options)
    project = chosen_project(actor, options.project)
    try:
        reading = detect.read_body(bodies.read(request), keep_passed=True)
    except Refusal as refusal:
        refusal.detail = refusal.detail.replace(bodies.BODY, "The file")
        raise
    visibility = Visibility.HUB if options.shared else Visibility.TEAM
    accept_upload(
        actor,
        project,
        reading,
        visibility=visibility,
        confirmed=options.confirmed,
        outcome=options.outcome,
        tags=tags.in_list(options.tag),
    )
    return HttpResponse(status=202)


@member_form
def retry(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    retry_upload(actor, get_object_or_404(actor.team.uploads, uid=id))
    return redirect("uploads")


def _listed(actor: Actor) -> dict[str, Any]:
    """A held upload stays in the list however old it is."""
    mine = actor.team.uploads.select_related("project").order_by("-pk")
    held = mine.filter(pk__in=Piece.objects.filter(team=actor.team, state=Piece.State.HELD).values("upload"))
    found = progress.of_uploads(list(dict.fromkeys([*held[:RECENT], *mine[:RECENT]])))
    firsts = [upload.incidents[0] for upload in found if upload.incidents]
    titles = dict(Incident.objects.filter(uid__in=firsts).values_list("uid", "title"))
    unfiled = Piece.objects.filter(upload__in=[each.upload for each in found], is_skipped=True).values("run_uid")
    outcomes = dict(Run.objects.filter(uid__in=unfiled, occurrence_id=None).values_list("uid", "outcome"))
    return {
        "uploads": [
            (
                upload,
                titles.get(next(iter(upload.incidents), "")),
                sorted(Counter(outcomes[uid] for uid in upload.run_ids if uid in outcomes).items()),
            )
            for upload in found
        ],
        "is_busy": any(upload.status in (Status.QUEUED, Status.RUNNING) for upload in found),
    }
