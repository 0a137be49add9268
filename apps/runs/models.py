from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.urls import reverse
from django.utils import timezone

from apps.core.fields import ExactJsonField, new_uid
from apps.incidents.models import Incident
from apps.runs.outcomes import Outcome
from apps.teams.models import Project, Team

# Checking a foreign key would cost a look-up for each of a billion rows, so the use cases keep these right.
UNCHECKED: dict[str, Any] = {"on_delete": models.DO_NOTHING, "db_constraint": False, "db_index": False}

# In place of the version of the rules, for a text that is to be redacted again.
DUE = 0

UNDECIDED = models.Q(outcome=Outcome.UNKNOWN.value, probability__isnull=False)


class TagSet(models.Model):
    """One combination of tags. Runs and counts point here, so that a tag's text is redacted, and hidden, once."""

    team = models.ForeignKey(Team, related_name="+", **UNCHECKED)
    project = models.ForeignKey(Project, models.CASCADE, related_name="tag_sets", db_index=False)
    digest = models.CharField(max_length=32)
    values = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "digest"], name="one_row_per_tag_set")]


class Run(models.Model):
    """One execution of an agent. It holds no text, and outlives its steps.

    The table is partitioned by the month of `created_at`, so its real primary key holds that too.
    """

    uid = models.CharField(max_length=16, default=new_uid, editable=False)
    team = models.ForeignKey(Team, related_name="+", **UNCHECKED)
    project = models.ForeignKey(Project, related_name="runs", **UNCHECKED)
    created_at = models.DateTimeField(default=timezone.now)
    happened_at = models.DateTimeField()

    key = models.CharField(max_length=32)  # a keyed digest of its trace id
    digest = models.CharField(max_length=64)  # and of its goal and steps, as they were sent

    tags = models.ForeignKey(TagSet, related_name="+", **UNCHECKED)
    user = models.CharField(max_length=16, null=True)  # a keyed digest too
    step_count = models.PositiveIntegerField()
    duration_ms = models.FloatField(null=True)
    input_tokens = models.PositiveBigIntegerField(null=True)
    output_tokens = models.PositiveBigIntegerField(null=True)
    cost = models.FloatField(null=True)

    marks = models.JSONField(default=dict)  # by source
    outcome = models.CharField(max_length=7, default=Outcome.UNKNOWN.value)
    source = models.CharField(max_length=9, null=True)

    # A run that was withdrawn keeps its incident, and has no occurrence.
    incident = models.ForeignKey(Incident, null=True, related_name="runs", **UNCHECKED)
    occurrence_id = models.BigIntegerField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["uid"], name="run_uid"),
            models.Index(fields=["key"], name="run_key"),
            models.Index(fields=["project", "happened_at", "id"], name="run_of_project"),
            models.Index(fields=["project", "outcome", "happened_at", "id"], name="run_by_outcome"),
            models.Index(fields=["tags", "happened_at"], name="run_by_tags"),
            models.Index(fields=["user", "happened_at"], condition=~models.Q(user=None), name="run_of_user"),
            models.Index(fields=["incident"], condition=~models.Q(incident=None), name="run_of_incident"),
        ]

    def __str__(self) -> str:
        return f"run {self.uid}"

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.uid])

    @property
    def is_filed(self) -> bool:
        return self.occurrence_id is not None


class RunText(models.Model):
    """All the text of a run, redacted. Its steps are in its incident, or else here for a while."""

    run = models.OneToOneField(Run, primary_key=True, related_name="text", **UNCHECKED)
    team = models.ForeignKey(Team, related_name="+", **UNCHECKED)
    project = models.ForeignKey(Project, models.CASCADE, related_name="run_texts", db_index=False)
    created_at = models.DateTimeField()  # the run's

    remarks = ExactJsonField(default=dict)
    contents = models.TextField(null=True)  # JSON
    size = models.PositiveBigIntegerField(default=0)  # of the contents
    shape = models.IntegerField(default=0)  # runs that used the same tools have the same

    # As in an incident.
    salt = models.CharField(max_length=16, default=new_uid)
    agents = ArrayField(models.TextField(), default=list)
    known_values = models.JSONField(default=list)
    rules_version = models.PositiveIntegerField()

    # The run's, repeated so that learning and reviewing need not read the larger table.
    outcome = models.CharField(max_length=7)
    teaches = models.BooleanField(default=False)

    probability = models.FloatField(null=True)
    was_drawn = models.BooleanField(default=False)  # at random, when it was reviewed

    class Meta:
        indexes = [
            models.Index(fields=["project", "run"], name="text_of_project"),
            models.Index(fields=["project", "created_at"], condition=models.Q(size__gt=0), name="text_with_steps"),
            models.Index(fields=["project", "outcome", "run"], condition=models.Q(teaches=True), name="text_teaches"),
            models.Index(fields=["project", "probability"], condition=UNDECIDED, name="text_likeliest"),
            models.Index(fields=["project", "salt"], condition=UNDECIDED, name="text_at_random"),
            models.Index(fields=["project", "run"], condition=models.Q(was_drawn=True), name="text_drawn"),
            models.Index(fields=["project", "run"], condition=models.Q(rules_version=DUE), name="text_due"),
        ]


class Tally(models.Model):
    """How many runs with these tags happened in an hour or a day. Rates are read from here."""

    class Grain(models.TextChoices):
        HOUR = "hour"
        DAY = "day"

    team = models.ForeignKey(Team, related_name="+", **UNCHECKED)
    project = models.ForeignKey(Project, models.CASCADE, related_name="tallies", db_index=False)
    grain = models.CharField(max_length=4, choices=Grain)
    start = models.DateTimeField()
    tags = models.ForeignKey(TagSet, related_name="+", **UNCHECKED)

    passed = models.BigIntegerField(default=0)
    failed = models.BigIntegerField(default=0)
    unknown = models.BigIntegerField(default=0)
    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    cost = models.FloatField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "grain", "start", "tags"], name="one_tally")]


class WaitingOutcome(models.Model):
    """It came before its run. It is sealed, since its text is redacted together with the run's."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+")
    key = models.CharField(max_length=32, db_index=True)
    author = models.CharField(max_length=254)
    sealed = models.BinaryField()
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        ordering = ["pk"]
