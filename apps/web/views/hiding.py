from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from apps.core.json_text import mend_text
from apps.core.validation import validated
from apps.incidents.models import Incident
from apps.ingest import reredaction
from apps.teams.access import Actor
from apps.web.access import member_page


@require_POST
@member_page
def hide_text(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    incident = get_object_or_404(Incident.objects.visible_to(actor.team), uid=id)
    sent = {"text": mend_text(request.POST.get("text", "")), "everywhere": "everywhere" in request.POST}
    if reredaction.hide(actor, incident, validated(reredaction.Hide, sent, "The form")):
        messages.success(request, "The text is hidden.")
    else:
        messages.info(request, "This incident does not hold that text. It will be hidden if your team adds it later.")
    return redirect(incident)
