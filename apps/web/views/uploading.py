from typing import Any, Literal

from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from pydantic import BaseModel

from apps.core import bodies, limits
from apps.incidents.models import Incident
from apps.ingest import progress
from apps.ingest.formats import detect
from apps.ingest.models import OpenTrace, Piece, Upload
from apps.runs import tags
from apps.runs.models import Run
from apps.runs.outcomes import Outcome
from apps.runs.overview import overviews
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Visibility
from apps.usecases.uploads import accept_upload, noting_a_refusal, retry_upload
from apps.web import posts
from apps.web.access import FIRST_PROJECT, chosen_project, member_form, member_page

UPLOADS_PER_PAGE = 25
RUNS_PER_PAGE = 50


class Options(BaseModel):
    project: str = FIRST_PROJECT
    confirmed: bool = False
    shared: bool = False  # as the page showed it, whatever the project's default has become since
    outcome: Outcome | None = None
    tag: tags.TagList | None = None


class Shown(BaseModel):
    show: Literal["files", "trouble"] | None = None


@member_page
def page(request: HttpRequest, actor: Actor) -> HttpResponse:
    choices, last = list(projects.live(actor.team)), actor.team.memberships.get(user=actor.user).last_upload_project_id
    named = posts.text(request.GET, "project")
    context = {
        "projects": choices,
        "chosen": min(
            choices, key=lambda p: (p.slug != named, p.pk != last, p.default_visibility == Visibility.HUB), default=None
        ),
        "limit_mb": limits.MAX_REQUEST_MB,
        "first_project": FIRST_PROJECT,
    }
    return TemplateResponse(request, "web/uploads.html", context | _listed(actor, request.GET))


@member_page
def listing(request: HttpRequest, actor: Actor) -> HttpResponse:
    return TemplateResponse(request, "web/_uploads.html", _listed(actor, request.GET))


@member_page
def upload(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    """Each of its runs, with the file of an archive that it was in."""
    found = get_object_or_404(actor.team.uploads.select_related("project"), uid=id)
    pieces = Paginator(found.pieces.defer("sealed"), RUNS_PER_PAGE).get_page(request.GET.get("page"))
    runs = Run.objects.filter(team=actor.team, uid__in=[piece.run_uid for piece in pieces])
    seen = {each.run.uid: each for each in overviews(list(runs))}
    context = {
        "progress": progress.follow(found),
        "page": pieces,
        "rows": [(piece, seen.get(piece.run_uid or "")) for piece in pieces],
    }
    return TemplateResponse(request, "web/upload.html", context)


@member_page
def first_run(request: HttpRequest, actor: Actor) -> HttpResponse:
    """An empty project's page asks until there is one."""
    watched = projects.live(actor.team)
    if slug := posts.text(request.GET, "project"):
        watched = watched.filter(slug=slug)
    run = Run.objects.filter(project__in=watched).select_related("project").first()
    is_coming = run is None and (
        OpenTrace.objects.filter(project__in=watched, closed_at=None).exists()
        or Piece.objects.filter(upload__project__in=watched, state=Piece.State.QUEUED).exists()
    )
    trouble = None if run else _in_trouble(actor).filter(project__in=watched).exists()
    context = {"slug": slug, "run": run, "is_coming": is_coming, "trouble": trouble}
    return TemplateResponse(request, "web/_first_run.html", context)


@member_form
def receive(request: HttpRequest, actor: Actor) -> HttpResponse:
    """The body is the file itself, since Django would read a form's files before the view could keep them in memory."""
    options, name = posts.form(request.GET, Options), bodies.file_name(request)
    project = chosen_project(actor, options.project)
    with noting_a_refusal(actor, project, name, called="The file"):
        accept_upload(
            actor,
            project,
            detect.read_body(bodies.read(request), keep_passed=True),
            name=name,
            visibility=Visibility.HUB if options.shared else Visibility.TEAM,
            confirmed=options.confirmed,
            outcome=options.outcome,
            tags=tags.in_list(options.tag),
        )
    return HttpResponse(status=202)


@member_form
def retry(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    retry_upload(actor, get_object_or_404(actor.team.uploads, uid=id))
    return redirect("uploads")


def _in_trouble(actor: Actor) -> QuerySet[Upload]:
    held = Piece.objects.filter(team=actor.team, state=Piece.State.HELD).values("upload")
    return actor.team.uploads.filter(Q(pk__in=held) | ~Q(refusal="") | Q(refused_records__gt=0))


def _listed(actor: Actor, sent: QueryDict) -> dict[str, Any]:
    show, mine = posts.form(sent, Shown).show, actor.team.uploads
    rows = {"files": mine.exclude(name=""), "trouble": _in_trouble(actor), None: mine.all()}[show]
    listed = Paginator(rows.select_related("project").order_by("-pk"), UPLOADS_PER_PAGE).get_page(sent.get("page"))
    found = progress.of_uploads(list(listed))
    firsts = [each.incidents[0] for each in found if each.incidents]
    titles = dict(Incident.objects.filter(uid__in=firsts).values_list("uid", "title"))
    return {
        "uploads": [(each, titles.get(next(iter(each.incidents), ""))) for each in found],
        "page": listed,
        "pages_anchor": "#list",
        "show": show,
        "in_trouble": _in_trouble(actor).count(),
        "waiting": Piece.objects.filter(team=actor.team, state=Piece.State.QUEUED).count(),
    }
