"""An incident's privacy: seeing what sharing shows, hiding text, sharing it, taking it back, deleting it."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from apps.core.errors import Conflict, Forbidden
from apps.fixes.models import Experiment
from apps.incidents.drafts import VisibilityChange
from apps.incidents.models import Incident
from apps.teams.access import Actor
from apps.teams.models import Visibility
from apps.usecases import redaction
from apps.usecases.incidents import delete_incident, share_incident
from apps.web import posts, steps
from apps.web.access import member_form, member_page, visible_incident


@member_page
def preview(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    """Everything that another team could read, by a page or by the API. Metadata too, which pages mostly leave out."""
    incident = visible_incident(actor, id)
    if incident.team_id != actor.team.pk:
        raise Forbidden("This belongs to another team, and only that team can share it.")
    shared = {"visibility": Visibility.HUB}
    layers = (incident.diagnoses, incident.fixes, incident.notes)
    about = {name: getattr(incident, name) for name in ("trace_id", "task_id", "metadata", "manifest")}
    about["pushed_as"] = list(incident.bundle_names.filter(**shared).values_list("path", flat=True))
    context = {
        "incident": incident,
        "about": {name: value for name, value in about.items() if value},
        "diagnoses": incident.diagnoses.filter(**shared).best_first().select_related("team"),
        "fixes": incident.fixes.filter(**shared).select_related("team"),
        "experiments": Experiment.objects.filter(fix__incident=incident, fix__visibility=Visibility.HUB, **shared),
        "notes": incident.notes.filter(**shared),
        "kept_back": sum(layer.filter(team=actor.team).exclude(**shared).count() for layer in layers),
        "artifacts": incident.artifacts.all(),
        "hides_step_tools": True,
    } | steps.of_incident(request.GET, incident, everything=True)
    return TemplateResponse(request, "web/share.html", context)


@member_form
def set_visibility(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    incident, visibility = visible_incident(actor, id), posts.form(request.POST, VisibilityChange).visibility
    if "text" in request.POST and not _hide_as_asked(request, actor, incident):
        raise Conflict("The incident does not hold the selected text as one piece, so it was not shared. Select less.")
    share_incident(actor, incident, visibility)
    taken_back = "Only your team can see it now. Copies that others downloaded cannot be recalled."
    messages.success(request, "Every team on this hub can see it now." if visibility == Visibility.HUB else taken_back)
    return redirect(incident)


@member_form
def delete(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    delete_incident(actor, visible_incident(actor, id))
    messages.success(request, "The incident is deleted.")
    return redirect("search")


@member_form
def hide_text(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    incident = visible_incident(actor, id)
    if _hide_as_asked(request, actor, incident):
        messages.success(request, "The text is hidden.")
    else:
        messages.info(request, "This incident does not hold that text. It will be hidden if your team adds it later.")
    return posts.back(request, incident.get_absolute_url())


def _hide_as_asked(request: HttpRequest, actor: Actor, incident: Incident) -> bool:
    """Returns whether the incident, or its project's name, held the form's text."""
    asked = posts.form(request.POST, redaction.Hide)
    hidden = redaction.hide_text(actor, incident, asked)
    tell_of_project(request, asked, hidden)
    return hidden.found or hidden.renamed_to is not None


def tell_of_project(request: HttpRequest, asked: redaction.Hide, hidden: redaction.Hidden) -> None:
    if asked.everywhere:
        messages.info(request, "The rest of the project is being redacted again, and new runs will hide it.")
    if hidden.renamed_to:
        messages.info(
            request,
            f"The project's name showed that text, so it is {hidden.renamed_to} now. Tokens and scripts work as "
            "before, and an owner can choose another name in the team's settings.",
        )
