from django.contrib.postgres.fields import ArrayField
from django.db import models

from apps.core.fields import Identified
from apps.incidents.models import Diagnosis, Incident
from apps.jobs.models import UNFINISHED, Status
from apps.teams.models import Project, Team, Visibility


class Locator(models.Model):
    """A team's model. The one without a team has learned from shared incidents only, and serves teams with no other."""

    team = models.OneToOneField(Team, models.CASCADE, null=True, related_name="+")
    version = models.PositiveSmallIntegerField()
    cases = models.PositiveIntegerField()
    terms = ArrayField(models.BigIntegerField())
    weights = ArrayField(models.FloatField())
    incidents = ArrayField(
        models.BigIntegerField(), null=True
    )  # that it learned from, unless an earlier release made it
    trained_at = models.DateTimeField()  # when its cases were read


class Request(Identified):
    """Work that a team has asked of the hub, with what the LLM has spent on it."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")  # of the token that asked
    author = models.CharField(max_length=254)
    visibility = models.CharField(max_length=10, choices=Visibility)

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    error = models.TextField(blank=True)
    sealed = models.BinaryField(null=True)  # the model's answers are here until they have passed the redactor

    calls = models.PositiveIntegerField(default=0)
    prompt_tokens = models.PositiveIntegerField(default=0)
    completion_tokens = models.PositiveIntegerField(default=0)
    cost = models.FloatField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True
        ordering = ["pk"]

    @property
    def is_over(self) -> bool:
        return self.status not in UNFINISHED


class Analysis(Request):
    """A diagnosis that the hub was asked to make. The diagnosis gets the same id, so one address follows both."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="analyses")
    method = models.CharField(max_length=20)
    options = models.JSONField(default=dict)
    shown = models.ManyToManyField(Incident, related_name="+")  # as lessons
    # The locator's positions and probabilities when the model was asked, whether or not it was told them.
    suspects = models.JSONField(default=list)
    drew_on_runs = models.BooleanField(default=False)
    stage = models.CharField(max_length=30, blank=True)
    diagnosis = models.ForeignKey(Diagnosis, models.CASCADE, null=True, related_name="analyses")
    model = models.TextField(blank=True)
