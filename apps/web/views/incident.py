from collections import defaultdict

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from apps.fixes.overview import Overview, overview
from apps.incidents.drafts import Method, State
from apps.incidents.models import Incident
from apps.teams.access import Actor
from apps.web.access import activate, member_page, memberships

STEPS_PER_PAGE = 100


@member_page
def incident(request: HttpRequest, actor: Actor, id: str) -> HttpResponse:
    found = Incident.objects.visible_to(actor.team).filter(uid=id).first()
    if found is None:
        return _open_in_another_team(request, id)
    seen = overview(found, actor.team)
    paginator = Paginator(range(found.step_count), STEPS_PER_PAGE)
    page = paginator.get_page(request.GET.get("page"))
    steps = found.steps.filter(position__range=(page[0], page[-1]))
    leads = _leads(seen)
    context = {
        "seen": seen,
        "incident": found,
        "other_diagnoses": [d for d in seen.diagnoses if d != seen.diagnosis and d.method != Method.RULES],
        "leads": sorted(leads.items()),
        "steps": [(step, leads.get(step.position)) for step in steps],
        "artifacts": found.artifacts.all(),
        "can_change": actor.can_write and found.team_id == actor.team.pk,
        "page": page,
        "page_numbers": paginator.get_elided_page_range(page.number),
    }
    return TemplateResponse(request, "web/incident.html", context)


def _open_in_another_team(request: HttpRequest, uid: str) -> HttpResponse:
    """A link from a colleague should open, whichever of one's teams is active."""
    for membership in memberships(request)[1:]:
        if Incident.objects.visible_to(membership.team).filter(uid=uid).exists():
            activate(request, membership.team)
            return redirect(request.get_full_path())
    raise Http404


def _leads(seen: Overview) -> dict[int, list[str]]:
    """The failure modes that rules marked, by position."""
    leads: dict[int, dict[str, None]] = defaultdict(dict)
    for diagnosis in seen.diagnoses:
        if diagnosis.method == Method.RULES and diagnosis.state != State.REJECTED:
            for item in diagnosis.evidence:
                if item["position"] is not None:
                    leads[item["position"]][item["failure_mode"] or "symptom"] = None
    return {position: list(modes) for position, modes in leads.items()}
