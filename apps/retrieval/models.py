from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from pgvector.django import HalfVectorField

from apps.incidents.models import Diagnosis, Incident
from apps.incidents.visibility import VisibleLayers
from apps.teams.models import Team, Visibility


class Entry(models.Model):
    """One view of an incident, or of a diagnosis, in the index."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="+")
    diagnosis = models.ForeignKey(Diagnosis, models.CASCADE, null=True, related_name="+")
    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    visibility = models.CharField(max_length=10, choices=Visibility)
    view = models.CharField(max_length=20)
    embedding = HalfVectorField(null=True)
    terms = ArrayField(models.IntegerField())

    objects = VisibleLayers["Entry"].as_manager()

    class Meta:
        indexes = [GinIndex(fields=["terms"], name="entry_terms")]

    def __str__(self) -> str:
        return f"{self.view} of incident {self.incident_id}"
