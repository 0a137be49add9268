from django.db import models

from apps.incidents.models import Incident
from apps.teams.models import Team


class Signature(models.Model):
    """The fault that a shared incident's steps show by themselves. Other teams go by it, in place of its problem."""

    incident = models.OneToOneField(Incident, models.CASCADE, primary_key=True, related_name="signature")
    digest = models.CharField(max_length=32, db_index=True)  # the same in every project
    kind = models.CharField(max_length=40)
    position = models.PositiveIntegerField()
    probability = models.FloatField()
    version = models.PositiveSmallIntegerField()


class Mark(models.Model):
    """A reader's word on the lesson that an incident is part of. It counts only for the reader's team."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="+", db_index=False)
    incident = models.ForeignKey(Incident, models.CASCADE, related_name="+")
    reader = models.CharField(max_length=254)
    is_helpful = models.BooleanField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "incident", "reader"], name="one_mark_for_a_reader")]
