"""A trial's trace beside its incident."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from apps.branches import comparison
from apps.branches.drafts import TrialPlace
from apps.branches.models import Branch
from apps.core import bodies
from apps.fixes.models import Experiment
from apps.ingest.formats import detect
from apps.jobs.models import Status
from apps.teams.access import Actor
from apps.teams.rights import Right
from apps.usecases.branches import delete_branch, keep_trial
from apps.web import beside, posts, steps
from apps.web.access import member_form, member_page


@member_page
def branch(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = _own(actor, id)
    context: dict[str, Any] = {
        "branch": found,
        "siblings": Branch.objects.listed_for(actor.team).filter(experiment=found.experiment),
        "why_no_steps": comparison.FAILED,
    }
    if found.status == Status.READY:
        compared = comparison.compare(found)
        diagnoses = found.incident.diagnoses.visible_to(actor.team).causes().best_first()
        context |= beside.aligned(compared.original, compared.rerun, compared.rows) | {
            "compared": compared,
            "located": {"cause": diagnoses.first()},
        }
        context |= steps.of_events(request.GET, compared.rerun.events)
    return TemplateResponse(request, "web/shipping/branch.html", context)


@member_page
def progress(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    is_waiting = _own(actor, id).status == Status.QUEUED
    return HttpResponse(status=204, headers={} if is_waiting else {"HX-Refresh": "true"})


@member_page
def bundle(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    trajectory = comparison.steps_of(_own(actor, id)).model_dump(mode="json", exclude_none=True)
    headers = {"Content-Disposition": f'attachment; filename="trial_{id}.json"'}
    return JsonResponse({"trajectory": trajectory}, headers=headers)


@member_form
def keep(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    """The file is the whole body, so that it stays in memory."""
    experiment = get_object_or_404(Experiment.objects.visible_to(actor.team), uid=id)
    actor.require(Right.WRITE)
    place, reading = posts.form(request.GET, TrialPlace), detect.read_body(bodies.read(request), keep_passed=True)
    return redirect(keep_trial(actor, experiment, place, reading))


@member_form
def delete(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    delete_branch(actor, found := _own(actor, id))
    messages.success(request, "The trace is deleted. Its trial still counts in the verdict.")
    return redirect(f"{reverse('incident', args=[found.incident.uid])}#fixes")


def _own(actor: Actor, uid: str) -> Branch:
    return get_object_or_404(Branch.objects.listed_for(actor.team), uid=uid)
