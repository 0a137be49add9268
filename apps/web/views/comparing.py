from itertools import zip_longest

from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse

from apps.diagnosis import divergence, leads
from apps.incidents import storage
from apps.teams.access import Actor
from apps.web import beside, steps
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


@member_page
def beside_passed(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = visible_incident(actor, id)
    if found.team_id != actor.team.pk:  # runs never leave their team
        raise Http404
    trajectory = storage.read_trajectory(found)
    located = leads.of_incident(actor.team, found, trajectory)
    context = {
        "incident": found,
        "located": located,
        "problem": actor.team.problems.filter(recurrences__incident=found).first(),
    } | beside.context(actor.team, trajectory, located.nearest_passed_run)
    return TemplateResponse(request, "web/beside_passed.html", context)
