from django.db import models

from apps.core.fields import ExactJsonField
from apps.incidents.models import Diagnosis, Incident, Layer
from apps.incidents.visibility import VisibleLayers


class Verdict(models.TextChoices):
    UNTESTED = "untested"
    INCONCLUSIVE = "inconclusive"
    NOT_REPRODUCED = "not_reproduced"
    VERIFIED = "verified"
    INEFFECTIVE = "ineffective"
    HARMFUL = "harmful"


class Fix(Layer):
    """A change proposed for an incident. Its verdict is computed from evidence, and never taken from a sender."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="fixes")
    diagnosis = models.ForeignKey(Diagnosis, models.SET_NULL, null=True, related_name="fixes")
    summary = models.TextField()
    change = ExactJsonField(null=True)
    verdict = models.CharField(max_length=20, choices=Verdict, default=Verdict.UNTESTED)

    objects = VisibleLayers["Fix"].as_manager()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"fix {self.uid}"
