"""The offer to regroup the problems that an earlier release grouped by request."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from apps.contrast import baselines
from apps.core.text import counted
from apps.problems import outdated
from apps.teams.access import Actor
from apps.usecases.grouping import keep_outdated, regroup_outdated
from apps.web import posts
from apps.web.access import member_page, viewed_project

GROUPS_SHOWN = 100


@member_page
def regroup(request: HttpRequest, actor: Actor) -> HttpResponse:
    sent = request.POST if request.method == "POST" else request.GET
    if (project := viewed_project(actor, posts.text(sent, "project"))) is None:
        raise Http404
    if request.method != "POST":
        preview = outdated.preview(project)
        context = {"project": project, "preview": preview, "groups": preview.groups[:GROUPS_SHOWN]}
        context["has_history"] = bool(baselines.of_project(project.pk).passed)
        return TemplateResponse(request, "web/problems/regroup.html", context)
    if posts.text(sent, "action") == "keep":
        keep_outdated(actor, project)
        messages.success(request, "The earlier problems stay as they are.")
    elif (done := regroup_outdated(actor, project)).problems:
        messages.success(request, f"Regrouped {counted(done.problems, 'earlier problem')} into {len(done.groups):,}.")
    else:
        messages.info(request, "Nothing was left to regroup.")
    return redirect(reverse("problems", query={"project": project.slug}))
