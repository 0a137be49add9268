from django.db import models

from apps.core.fields import Identified
from apps.incidents.groups import Category
from apps.incidents.models import Diagnosis
from apps.jobs.models import Status
from apps.teams.models import Team


class Decision(models.Model):
    """Someone has reviewed this category, so no induction drops, renames or moves it."""

    category = models.OneToOneField(Category, models.CASCADE, primary_key=True, related_name="decision")
    # Of a merged category. They stay a cluster of their own, or the next causes like them would be proposed again.
    members = models.ManyToManyField(Diagnosis, related_name="+")


class Induction(Identified):
    team = models.ForeignKey(Team, models.CASCADE, related_name="inductions")  # whose jobs and tokens it uses
    for_hub = models.BooleanField(default=False)
    uses_model = models.BooleanField(default=False)
    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    message = models.TextField(blank=True)
    sealed = models.BinaryField(null=True)  # the model's answers are here until they have passed the redactor
    categories = models.ManyToManyField(Category, related_name="+")
    causes = models.PositiveIntegerField(default=0)
    was_afresh = models.BooleanField(default=False)  # it clustered the proposals anew, and did not just add to them
    created_at = models.DateTimeField(auto_now_add=True)

    @property
    def scope(self) -> Team | None:
        return None if self.for_hub else self.team
