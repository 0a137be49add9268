import json
from contextlib import suppress

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from apps.core.json_text import mend_text
from apps.core.validation import validated
from apps.ingest import reredaction
from apps.teams.access import Actor
from apps.web import posts
from apps.web.access import member_page, visible_incident


@require_POST
@member_page
def hide_text(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    incident = visible_incident(actor, id)
    asked = (
        validated(reredaction.Hide, {"text": text, "everywhere": "everywhere" in request.POST}, "The form")
        for text in _readings(posts.text(request.POST, "text"))
    )
    if sum(reredaction.hide(actor, incident, hide) for hide in asked):
        messages.success(request, "The text is hidden.")
    else:
        messages.info(request, "This incident does not hold that text. It will be hidden if your team adds it later.")
    return posts.back(request, incident.get_absolute_url())


def _readings(selected: str) -> list[str]:
    """What a selection may stand for: a page shows JSON with its escapes, and a browser drops carriage returns."""
    others = [selected.replace("\n", "\r\n")]
    with suppress(ValueError):
        others.append(mend_text(json.loads(f'"{selected}"')))
    return list(dict.fromkeys([selected, *(text for text in others if len(text.strip()) > 1)]))
