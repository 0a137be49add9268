from django.db import models

from apps.core.fields import Identified
from apps.fixes.models import Fix
from apps.incidents.models import Diagnosis, Incident
from apps.jobs.models import UNFINISHED, Status
from apps.teams.models import Project, Team, Visibility


class Recovery(Identified):
    """A fix that the hub was asked to write. It holds no text of its own."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")  # of the token that asked
    author = models.CharField(max_length=254)
    incident = models.ForeignKey(Incident, models.CASCADE, related_name="recoveries")
    strategy = models.CharField(max_length=20)
    diagnosis = models.ForeignKey(Diagnosis, models.SET_NULL, null=True, related_name="+")  # that it works from
    visibility = models.CharField(max_length=10, choices=Visibility)

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    error = models.TextField(blank=True)
    sealed = models.BinaryField(null=True)  # the model's answers are here until they have passed the redactor
    fix = models.ForeignKey(Fix, models.CASCADE, null=True, related_name="recoveries")

    model = models.TextField()
    calls = models.PositiveIntegerField(default=0)
    prompt_tokens = models.PositiveIntegerField(default=0)
    completion_tokens = models.PositiveIntegerField(default=0)
    cost = models.FloatField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    @property
    def is_over(self) -> bool:
        return self.status not in UNFINISHED
