from django import template

from apps.incidents.groups import Problem
from apps.incidents.models import Incident
from apps.regression import listing
from apps.regression.models import Case
from apps.teams.models import Team

register = template.Library()

SHOWN = 10


@register.filter
def cases_of(team: Team, source: Incident | Problem) -> list[Case]:
    rows = listing.cases(team).order_by("-is_on", "pk")
    return list((rows.of_problem(source) if isinstance(source, Problem) else rows.filter(incident=source))[:SHOWN])
