"""Chooses the lessons for a failure."""

from collections.abc import Collection

from apps.incidents.models import Incident
from apps.lessons import context, making
from apps.lessons.making import Lesson
from apps.retrieval import search
from apps.teams.models import Team

# Undiagnosed incidents teach nothing, so more are retrieved than are shown.
CANDIDATES = 20


def for_incident(team: Team, incident: Incident, leaving_out: Collection[int] = ()) -> list[Lesson]:
    """The best first. Nothing in them is from the diagnoses or fixes of this incident, or of those in `leaving_out`."""
    similar = search.search(team, incident, CANDIDATES, collapse=not leaving_out)
    taught = [seen.incident.pk for seen in similar if seen.diagnosis and seen.diagnosis.explains]
    return making.from_incidents(team, [pk for pk in taught if pk not in leaving_out][: context.MAX_LESSONS])
