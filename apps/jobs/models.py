from django.db import models
from django.utils import timezone

from apps.teams.models import Team


class Status(models.TextChoices):
    """Of something that a user asked for and can follow, and that takes one job or several."""

    QUEUED = "queued"
    RUNNING = "running"
    READY = "ready"
    FAILED = "failed"


UNFINISHED = (Status.QUEUED, Status.RUNNING)


class Lane(models.TextChoices):
    """Each has a cluster of workers, so that a slow model cannot hold up uploads."""

    MAIN = "errorhub"
    LLM = "llm"


class Job(models.Model):
    """Work still to do. The row is deleted in the transaction that stores the result, so work counts once."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="jobs", db_index=False)
    lane = models.CharField(max_length=10, choices=Lane, default=Lane.MAIN)
    kind = models.CharField(max_length=50)
    # The primary key of the row to work on. A job has no other argument, so the queue cannot hold users' text.
    subject = models.BigIntegerField()
    background = models.BooleanField(default=False)  # upkeep, which waits behind the team's other work
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        indexes = [
            models.Index(fields=["team", "background", "id"], name="job_queue"),
            models.Index(fields=["kind", "subject"], name="job_subject"),
        ]

    def __str__(self) -> str:
        return f"{self.kind} {self.subject}"


class Turn(models.Model):
    """When a team's work was last started. The team that has waited longest goes next."""

    team = models.OneToOneField(Team, models.CASCADE, primary_key=True, related_name="turn")
    served_at = models.DateTimeField()
    lane = models.CharField(max_length=10, choices=Lane, default=Lane.MAIN)  # of that work
