""" "This is the guilty step": asking why, confirming it, and undoing that."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from pydantic import BaseModel, Field

from apps.core.errors import Invalid
from apps.diagnosis import leads, prior
from apps.incidents import storage
from apps.incidents.drafts import State
from apps.incidents.models import Diagnosis, Incident
from apps.teams.access import Actor
from apps.teams.models import Visibility
from apps.teams.rights import Right
from apps.usecases import blaming
from apps.web import posts, steps, undo
from apps.web.access import is_scripted, member_form, member_page, visible_incident


class Asked(BaseModel):
    position: int = Field(ge=0)
    explanation: str = ""
    visibility: Visibility | None = None


class Undone(BaseModel):
    was: State | None = None
    displaced: str = ""


@member_page
def blame(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    incident = visible_incident(actor, id)
    actor.require(Right.WRITE, incident.project)
    asked = posts.form(request.POST if request.method == "POST" else request.GET, Asked)
    if asked.position >= incident.step_count:
        raise Invalid(f"There is no such step. This run has the steps 0 to {incident.step_count - 1}.")
    if request.method != "POST":
        template = "web/_blame.html" if is_scripted(request) else "web/blame.html"
        return TemplateResponse(request, template, _offered(actor, incident, asked.position))
    done = blaming.blame_step(actor, incident, asked.position, asked.explanation, asked.visibility)
    fields = [("was", str(done.was or "")), ("displaced", done.displaced.uid if done.displaced else "")]
    told = f"Step {asked.position} is confirmed as the cause, and the locator will learn from it."
    undo.tell(request, told, undo.Undo(reverse("undo_blame", args=[done.diagnosis.uid]), fields))
    return redirect(incident.get_absolute_url() + steps.link(asked.position).partition("#")[0])


@member_form
def take_back(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    visible, asked = Diagnosis.objects.visible_to(actor.team), posts.form(request.POST, Undone)
    diagnosis = get_object_or_404(visible, uid=id)
    blaming.undo_blame(actor, blaming.Blame(diagnosis, asked.was, visible.filter(uid=asked.displaced).first()))
    messages.success(request, "The cause is as it was before.")
    return redirect(diagnosis.incident)


def _offered(actor: Actor, incident: Incident, position: int) -> dict[str, object]:
    """The words of a diagnosis of that very step, or else what the hub finds there."""
    there = incident.diagnoses.visible_to(actor.team).filter(position=position).best_first()
    context: dict[str, object] = {"incident": incident, "position": position}
    if written := next((diagnosis for diagnosis in there if diagnosis.explains), None):
        return context | {
            "explanation": written.explanation,
            "source": "diagnosis",
            "is_private": not written.is_shared,
        }
    trajectory = storage.read_trajectory(incident)
    located = leads.of_incident(actor.team, incident, trajectory)
    findings = (each for each in located.explanation.findings if each.kind not in prior.NO_CAUSE)
    if found := next((finding for finding in findings if finding.position == position), None):
        context |= {"explanation": found.text, "source": "hub", "is_private": leads.draws_on_runs(located, trajectory)}
    return context
