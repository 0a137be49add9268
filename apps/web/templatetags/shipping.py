from django import template
from django.db.models import Exists, OuterRef, Q

from apps.fixes.models import Fix
from apps.incidents.groups import Problem, Recurrence
from apps.shipping.models import Shipment
from apps.teams.models import Team

register = template.Library()

PROBLEMS_OFFERED = 100


@register.simple_tag
def shipments_of(subject: Fix | Problem, team: Team) -> list[Shipment]:
    rows = Shipment.objects.visible_to(team)
    return list(rows.filter(fix=subject) if isinstance(subject, Fix) else rows.against(subject))


@register.simple_tag
def problems_for(fix: Fix, team: Team) -> list[Problem]:
    """Those that the team may have shipped it against: its incident's first, then the unresolved ones seen last."""
    rows = team.problems.live().filter(project__deleted_at=None).select_related("project")
    own = Exists(Recurrence.objects.filter(problem=OuterRef("pk"), incident=fix.incident_id))
    candidates = rows.annotate(is_own=own).filter(Q(is_own=True) | ~Q(state=Problem.State.RESOLVED))
    return list(candidates.order_by("-is_own", "-last_seen")[:PROBLEMS_OFFERED])
