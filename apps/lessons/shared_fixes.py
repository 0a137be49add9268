"""Fixes that other teams have verified and shared, for a fault like one of a team's own problems."""

from apps.fixes.models import Fix, Fixes, Verdict
from apps.incidents.groups import Problem
from apps.incidents.models import Incident
from apps.lessons import choosing, teachers
from apps.problems import details
from apps.retrieval import search
from apps.teams.access import HUB, Actor
from apps.teams.models import Team

SHOWN = 3


def offered_to(team: Team | None) -> Fixes:
    verified = Fix.objects.visible_to(None).filter(verdict=Verdict.VERIFIED, incident__withdrawn_at=None)
    return verified.exclude(team=team) if team else verified


def for_problem(problem: Problem) -> list[Fix]:
    """The likeliest first. They are matched as lessons are, to its most typical incident."""
    team, offered = problem.team, offered_to(problem.team)
    if not (teachers.is_one_fault(problem) and offered.exists() and (typical := details.most_typical(problem))):
        return []
    found = list(offered.filter(incident__recurrence__problem=problem))
    holders = Incident.objects.listed_for(team).filter(pk__in=offered.values("incident"))
    asked = search.begin(team, typical[0].incident).among(holders.exclude(recurrence__problem=problem))
    for lesson in choosing.choose(Actor.of_job(team, HUB), asked).lessons:
        found += offered.filter(incident__in=lesson.sources).order_by("-pk")[:1]
    return found[:SHOWN]
