from typing import Self

from django.db import models
from django.urls import reverse

from apps.core.fields import Identified
from apps.core.types import JsonObject
from apps.fixes.models import Experiment
from apps.fixes.overview import HEAVY
from apps.incidents.models import Incident
from apps.incidents.shapes import Trajectory
from apps.jobs.models import Status
from apps.teams.models import Project, Team


class Arm(models.TextChoices):
    CONTROL = "control"
    TREATMENT = "treatment"


class Branches(models.QuerySet["Branch"]):
    def visible_to(self, team: Team) -> Self:
        """Sharing a fix shares its outcomes. Nobody has read its traces for that, so they stay with their team."""
        return self.filter(team=team, experiment__in=Experiment.objects.visible_to(team))

    def of_incident(self, incident: Incident) -> Self:
        return self.filter(experiment__fix__incident=incident)

    def listed_for(self, team: Team) -> Self:
        unshown = (f"experiment__fix__incident__{name}" for name in HEAVY if not name.startswith("project__"))
        return self.visible_to(team).select_related("experiment__fix__incident").defer(*unshown)


class WithoutSteps(models.Manager["Branch"]):
    """Steps can take megabytes, so they are read only when they are asked for."""

    def get_queryset(self) -> models.QuerySet["Branch"]:
        return super().get_queryset().defer("sealed", "contents")


BranchManager = WithoutSteps.from_queryset(Branches)


class Branch(Identified):
    """The trace of one trial: another way that its incident went. It is no run, and counts in no rate."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    # Whose redaction it had. None if a person kept it on another team's incident.
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")
    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="branches", db_index=False)
    arm = models.CharField(max_length=9, choices=Arm)
    index = models.PositiveIntegerField()  # of the trial in its arm
    author = models.CharField(max_length=254)
    created_at = models.DateTimeField(auto_now_add=True)

    status = models.CharField(max_length=7, choices=Status, default=Status.QUEUED)
    sealed = models.BinaryField(null=True)  # until it is redacted
    contents = models.TextField(null=True)  # the redacted trajectory, as JSON
    digest = models.CharField(max_length=64)  # keyed, of the steps as they were sent
    size = models.PositiveIntegerField()  # as it was sent
    step_count = models.PositiveIntegerField()

    objects = BranchManager()

    class Meta:
        ordering = ["experiment", "arm", "index"]
        constraints = [models.UniqueConstraint(fields=["experiment", "arm", "index"], name="one_trace_per_trial")]

    def get_absolute_url(self) -> str:
        return reverse("branch", args=[self.uid])

    @property
    def incident(self) -> Incident:
        return self.experiment.fix.incident

    @property
    def trial(self) -> JsonObject:
        trial: JsonObject = getattr(self.experiment, self.arm)[self.index]
        return trial

    def read_trajectory(self) -> Trajectory | None:
        """None until it is redacted."""
        return Trajectory.model_validate_json(self.contents) if self.contents else None
