from django.db import models

from apps.teams.models import Project


class Detector(models.Model):
    """A project's trained model. It holds hashed terms and numbers, and no text."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="detector")
    version = models.PositiveSmallIntegerField(default=0)
    stored = models.BinaryField(null=True)
    trained_at = models.DateTimeField(null=True)
    has_passes = models.BooleanField(default=False)  # where only failures are sent, there is nothing to learn
    outcomes = models.PositiveBigIntegerField(default=0)  # that have ever been given or changed
    outcomes_at_training = models.PositiveBigIntegerField(default=0)
