"""An incident's lessons, readers' marks, and the pitfalls of a task."""

from typing import Any, Literal

from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from pydantic import BaseModel

from apps.core.errors import Refusal
from apps.core.json_text import mend_text
from apps.lessons import choosing, context, pitfalls
from apps.retrieval import search
from apps.teams.access import Actor
from apps.usecases.lessons import mark_lesson
from apps.web import posts
from apps.web.access import by_latest_run, member_form, member_page, viewed_project, visible_incident

IS_HELPFUL = {"helpful": True, "not_helpful": False, "none": None}


class MarkForm(BaseModel):
    mark: Literal["helpful", "not_helpful", "none"]


@member_page
def of_incident(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    incident = visible_incident(actor, id)
    choice = choosing.choose(actor, search.begin(actor.team, incident))
    shown = {"choice": choice, "compared_with": incident, "prompt": context.block(choice.lessons)}
    return TemplateResponse(request, "web/_lessons.html", shown)


@member_form
def mark(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    incident = visible_incident(actor, id)
    if choosing.told_by(actor.team, incident) is None:
        raise Http404
    mark_lesson(actor, incident, IS_HELPFUL[posts.form(request.POST, MarkForm).mark])
    return posts.back(request, incident.get_absolute_url())


@member_page
def pitfalls_of_task(request: HttpRequest, actor: Actor) -> HttpResponse:
    """The task is posted, since it may hold what no URL should."""
    sent = request.POST if request.method == "POST" else request.GET
    project = viewed_project(actor, posts.text(sent, "project"))
    shown: dict[str, Any] = {name: mend_text(request.POST.get(name, "")) for name in ("task", "tools", "shared")}
    shown |= {"project": project, "projects": by_latest_run(actor.team)}
    if request.method == "POST" and project:
        try:
            task = posts.form(sent, pitfalls.Task, tools=posts.text(sent, "tools").replace(",", " ").split())
        except Refusal as refusal:
            return TemplateResponse(
                request, "web/pitfalls.html", shown | {"error": refusal.detail}, status=refusal.status
            )
        found = pitfalls.for_task(project, task)
        shown |= {"was_asked": True, "pitfalls": found, "prompt": pitfalls.block(found)}
    return TemplateResponse(request, "web/pitfalls.html", shown)
