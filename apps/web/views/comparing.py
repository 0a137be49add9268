from itertools import zip_longest

from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from apps.diagnosis import divergence
from apps.incidents import storage
from apps.teams.access import Actor
from apps.web import steps
from apps.web.access import member_page, visible_incident

SHOWN_STEPS = 30


@member_page
def compare(request: HttpRequest, actor: Actor, id: str, other: str) -> HttpResponse:
    pair = [visible_incident(actor, uid) for uid in (id, other)]
    position = divergence.first_difference(*(storage.read_trajectory(incident).events for incident in pair))
    start = max(0, (position or 0) - 1)
    rows = zip_longest(*(steps.shown(incident, range(start, start + SHOWN_STEPS)) for incident in pair))
    context = {
        "pair": pair,
        "position": position,
        "rows": list(enumerate(rows, start)),
        "has_more": any(incident.step_count > start + SHOWN_STEPS for incident in pair),
    }
    return TemplateResponse(request, "web/compare.html", context)
