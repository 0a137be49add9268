from django.db import models

from apps.incidents.groups import Problem
from apps.teams.models import LogRow, Project, Team


class Event(LogRow):
    """A change of state that matters, such as a problem that regressed. Timelines read these."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="events")
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")
    problem = models.ForeignKey(Problem, models.SET_NULL, null=True, related_name="events")
