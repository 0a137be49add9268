from typing import Self

from django.db import models

from apps.core.fields import ExactJsonField
from apps.incidents.models import Diagnosis, Incident, Layer
from apps.incidents.visibility import Visible, VisibleLayers
from apps.teams.models import Team


class Verdict(models.TextChoices):
    UNTESTED = "untested"
    INCONCLUSIVE = "inconclusive"
    NOT_REPRODUCED = "not_reproduced"
    VERIFIED = "verified"
    INEFFECTIVE = "ineffective"
    HARMFUL = "harmful"


# Each list has the best first.
WORTH_TRYING = [Verdict.VERIFIED, Verdict.INCONCLUSIVE, Verdict.UNTESTED, Verdict.NOT_REPRODUCED]
KNOWN_TO_FAIL = [Verdict.INEFFECTIVE, Verdict.HARMFUL]


class Fixes(VisibleLayers["Fix"]):
    def worth_trying(self) -> Self:
        """The best first, and the newest among equals."""
        rank = models.Case(*(models.When(verdict=verdict, then=rank) for rank, verdict in enumerate(WORTH_TRYING)))
        return self.filter(verdict__in=WORTH_TRYING).order_by(rank, "-pk")

    def judged_by_older_rules(self) -> Self:
        return self.exclude(assessment={}).exclude(assessment__has_key="left_out")


class Fix(Layer):
    """A change proposed for an incident. Its verdict is computed from evidence, and never taken from a sender."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="fixes")
    diagnosis = models.ForeignKey(Diagnosis, models.SET_NULL, null=True, related_name="fixes")
    summary = models.TextField()
    change = ExactJsonField(null=True)
    strategy = models.CharField(max_length=20, null=True)  # of recovery
    verdict = models.CharField(max_length=20, choices=Verdict, default=Verdict.UNTESTED)
    assessment = models.JSONField(default=dict)  # what the verdict rests on
    edited_at = models.DateTimeField(null=True)
    # It is an edit of that fix, which had been tested or shipped and so had to stay as it was.
    replaces = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")

    objects = Fixes.as_manager()

    class Meta:
        ordering = ["pk"]


class VisibleExperiments(Visible["Experiment"]):
    def visible_to(self, team: Team | None) -> Self:
        return super().visible_to(team).filter(fix__in=Fix.objects.visible_to(team))


class Experiment(Layer):
    """Reruns with and without a fix. Nothing changes or deletes its trials, short of deleting the fix."""

    fix = models.ForeignKey(Fix, models.CASCADE, related_name="experiments", db_index=False)
    # The same in every hub that it is exported to, so that it counts once in each.
    key = models.TextField()
    # The team that ran it, unless that is the fix's. An import keeps the name, though this hub has no such team.
    replicator = models.TextField(null=True)

    control = models.JSONField()
    treatment = models.JSONField()
    anchor = models.PositiveIntegerField(null=True)
    certificate = ExactJsonField(null=True)
    intervention = models.CharField(max_length=20)
    environment_restored = models.BooleanField(null=True)
    simulated = models.BooleanField()
    note = models.TextField(null=True)
    release = models.TextField(null=True)
    commit = models.TextField(null=True)
    step_only = models.BooleanField(default=False)
    attempt = models.BooleanField(default=False)
    attempt_number = models.PositiveIntegerField(null=True)  # the fix's place among its team's attempts

    withdrawn_at = models.DateTimeField(null=True)
    withdrawn_by = models.CharField(max_length=254, null=True)
    withdrawal_reason = models.TextField(null=True)

    objects = VisibleExperiments.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["fix", "key"], name="an_experiment_counts_once")]

    def was_run_by(self, team: Team) -> bool:
        """An imported replication is stored for the fix's team, which did not run it."""
        return self.team_id == team.pk and (self.replicator is None or team.pk != self.fix.team_id)


class Attempts(models.Model):
    """How many fixes a team has tried in turn on an incident. Deleting one of them does not lower it."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="+", db_index=False)
    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    count = models.PositiveIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["incident", "team"], name="one_count_of_attempts")]
