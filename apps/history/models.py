from django.db import models

from apps.core.fields import ExactJsonField
from apps.fixes.models import Fix
from apps.incidents.groups import Problem
from apps.incidents.models import Diagnosis, Incident, Layer, Note
from apps.teams.models import LogRow, Project, Team


class Event(LogRow):
    """A change of state that matters, such as a problem that regressed. Timelines and alerts read these."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="events")
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")
    # Without a constraint, so that recording need not lock a problem that may just be deleted.
    problem = models.ForeignKey(Problem, models.SET_NULL, null=True, related_name="events", db_constraint=False)
    is_due = models.BooleanField(default=False)  # alerts have yet to be made of it

    class Meta:
        indexes = [
            models.Index(fields=["team", "project"], condition=models.Q(is_due=True), name="event_due"),
            models.Index(fields=["project", "action"], name="event_of_project"),
        ]


class Revision(Layer):
    """What a diagnosis, a fix or a note said until `author` edited it. Only its own team sees it."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="revisions")
    diagnosis = models.ForeignKey(Diagnosis, models.CASCADE, null=True, related_name="revisions")
    fix = models.ForeignKey(Fix, models.CASCADE, null=True, related_name="revisions")
    note = models.ForeignKey(Note, models.CASCADE, null=True, related_name="revisions")
    text = models.TextField()
    change = ExactJsonField(null=True)
