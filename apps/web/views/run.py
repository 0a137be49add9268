"""One run: reading it, and saying what came of it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse

from apps.core.errors import Gone
from apps.core.text import counted
from apps.ingest import export
from apps.runs.outcomes import Outcome, Source
from apps.runs.shapes import Feedback
from apps.teams.access import Actor
from apps.usecases import outcomes, redaction
from apps.usecases.incident_outcomes import judge_incident
from apps.usecases.run_retention import delete_run
from apps.web import posts, run_story
from apps.web.access import member_form, member_page, own_run, visible_incident
from apps.web.views.sharing import tell_of_project


@member_page
def run(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = own_run(actor, id)
    is_only_run = found.incident is not None and not found.incident.runs.exclude(pk=found.pk).exists()
    return TemplateResponse(request, "web/run.html", run_story.context(request, found) | {"is_only_run": is_only_run})


@member_form
def set_outcome(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found, given = own_run(actor, id), posts.form(request.POST, Feedback, source=Source.PERSON)
    judged = outcomes.judge_run(actor, found, outcomes.word_of(given))
    if "next" not in request.POST:  # the review queue says it in its own way
        if given.outcome is Outcome.UNKNOWN:
            messages.success(request, f"The word is taken back, so the run's outcome is {judged.outcome}.")
        elif judged.is_filed:
            messages.success(request, "The run has failed, and is filed as an incident.")
        elif given.outcome is Outcome.FAILED:
            messages.success(request, "The run counts as failed. Its steps are not kept, so it makes no incident.")
        else:
            messages.success(request, f"The run has passed{', and has left its incident' * found.is_filed}.")
    return posts.back(request, found.get_absolute_url())


@member_form
def set_incident_outcome(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    incident, given = visible_incident(actor, id), posts.form(request.POST, Feedback, source=Source.PERSON)
    if left := judge_incident(actor, incident, outcomes.word_of(given)):
        messages.info(request, f"Some are done. Press the button again for the other {counted(left, 'run')}.")
    else:
        messages.success(request, "The word is taken back." if given.outcome is Outcome.UNKNOWN else "It is recorded.")
    return redirect(incident)


@member_page
def bundle(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = own_run(actor, id)
    if (whole := export.run_bundle(found)) is None:
        raise Gone("This run's steps are not kept; only its counts are.")
    return JsonResponse(whole, headers={"Content-Disposition": f'attachment; filename="run_{found.uid}.json"'})


@member_form
def hide_text(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found, asked = own_run(actor, id), posts.form(request.POST, redaction.Hide)
    hidden = redaction.hide_text_in_run(actor, found, asked)
    tell_of_project(request, asked, hidden)
    if hidden.found or hidden.renamed_to:
        messages.success(request, "The text is hidden.")
    else:
        messages.info(request, "This run does not hold that text.")
    return posts.back(request, found.get_absolute_url())


@member_form
def delete(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    delete_run(actor, found := own_run(actor, id))
    messages.success(request, "The run is deleted, and has left the rates.")
    return redirect(reverse("runs", query={"project": found.project.slug}))
