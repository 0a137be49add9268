from django.db import models

from apps.incidents.groups import Problem
from apps.teams.models import LogRow, Project, Team


class Event(LogRow):
    """A change of state that matters, such as a problem that regressed. Timelines read these."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="events")
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")
    # Without a constraint, so that recording need not lock a problem that may just be deleted.
    problem = models.ForeignKey(Problem, models.SET_NULL, null=True, related_name="events", db_constraint=False)
