from collections import defaultdict

from django import template
from django.db.models import Exists, OuterRef, Q

from apps.fixes.models import Fix
from apps.incidents.groups import Problem, Recurrence
from apps.incidents.models import Incident
from apps.shipping.models import Shipment
from apps.teams.models import Team

register = template.Library()

PROBLEMS_OFFERED = 100


@register.simple_tag
def shipments_against(problem: Problem, team: Team) -> list[Shipment]:
    return list(Shipment.objects.visible_to(team).against(problem))


@register.simple_tag
def shipments_by_fix(incident: Incident, team: Team) -> dict[int | None, list[Shipment]]:
    found = defaultdict(list)
    for shipment in Shipment.objects.visible_to(team).filter(fix__incident=incident):
        found[shipment.fix_id].append(shipment)
    return found


@register.filter
def of_fix(shipments: dict[int | None, list[Shipment]], fix: Fix) -> list[Shipment]:
    return shipments.get(fix.pk, [])


@register.simple_tag
def problems_for(incident: Incident, team: Team) -> list[Problem]:
    """Those that the team may have shipped a fix against: the incident's first, then the unresolved ones seen last."""
    rows = team.problems.live().filter(project__deleted_at=None).select_related("project")
    own = Exists(Recurrence.objects.filter(problem=OuterRef("pk"), incident=incident))
    candidates = rows.annotate(is_own=own).filter(Q(is_own=True) | ~Q(state=Problem.State.RESOLVED))
    return list(candidates.order_by("-is_own", "-last_seen")[:PROBLEMS_OFFERED])
