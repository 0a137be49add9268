from django.db import models

from apps.diagnosis.models import Request
from apps.fixes.models import Fix
from apps.incidents.models import Diagnosis, Incident


class Recovery(Request):
    """A fix that the hub was asked to write. It holds no text of its own."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="recoveries")
    strategy = models.CharField(max_length=20)
    diagnosis = models.ForeignKey(Diagnosis, models.SET_NULL, null=True, related_name="+")  # that it works from
    fix = models.ForeignKey(Fix, models.CASCADE, null=True, related_name="recoveries")
    model = models.TextField()
