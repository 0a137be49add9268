from django.db import models

from apps.teams.models import Project


class StoredBaseline(models.Model):
    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    version = models.PositiveSmallIntegerField()
    stored = models.BinaryField()
    passed = models.PositiveIntegerField()
    newest_run = models.BigIntegerField()  # of the project, at the time
    built_at = models.DateTimeField()
