from django.contrib import messages
from django.http import HttpRequest, HttpResponse

from apps.incidents.models import Incident
from apps.teams.access import Actor
from apps.usecases import redaction
from apps.web import posts
from apps.web.access import member_form, visible_incident


@member_form
def hide_text(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    incident = visible_incident(actor, id)
    if hide_as_asked(request, actor, incident):
        messages.success(request, "The text is hidden.")
    else:
        messages.info(request, "This incident does not hold that text. It will be hidden if your team adds it later.")
    return posts.back(request, incident.get_absolute_url())


def hide_as_asked(request: HttpRequest, actor: Actor, incident: Incident) -> bool:
    """Returns whether the incident, or its project's name, held the form's text."""
    asked = posts.form(request.POST, redaction.Hide)
    hidden = redaction.hide_text(actor, incident, asked)
    if asked.everywhere:
        messages.info(request, "The project's other incidents are being redacted again, and new ones will hide it.")
    if hidden.renamed_to:
        messages.info(
            request,
            f"The project's name showed that text, so it is {hidden.renamed_to} now. Tokens and scripts work as "
            "before, and an owner can choose another name in the team's settings.",
        )
    return hidden.found or hidden.renamed_to is not None
