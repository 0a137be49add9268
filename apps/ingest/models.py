from django.db import models
from django.utils import timezone

from apps.core.fields import Identified
from apps.incidents.models import Incident
from apps.incidents.visibility import VisibleLayers
from apps.ingest.fates import Fate
from apps.teams.models import Project, Team, Visibility


class Upload(Identified):
    """One request. Its status follows from its pieces."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="uploads")
    project = models.ForeignKey(Project, models.CASCADE, related_name="uploads")
    author = models.CharField(max_length=254)
    visibility = models.CharField(max_length=10, choices=Visibility)
    confirmed = models.BooleanField()
    name = models.TextField(default="")  # of its file. This and the next are redacted.
    refusal = models.TextField(default="")  # why it was not accepted
    formats = models.JSONField(default=dict)  # how many runs were read as each
    warnings = models.JSONField(default=list)
    skipped_runs = models.PositiveIntegerField(default=0)  # that have no piece, as in an earlier release
    refused_records = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)


class Piece(models.Model):
    """One run of an upload, and one job. Its text is here, sealed, until it is stored or is purged."""

    class State(models.TextChoices):
        QUEUED = "queued"
        READY = "ready"
        HELD = "held"
        PURGED = "purged"

    team = models.ForeignKey(Team, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)
    upload = models.ForeignKey(Upload, models.CASCADE, related_name="pieces")
    state = models.CharField(max_length=10, choices=State, default=State.QUEUED)
    sealed = models.BinaryField(null=True)
    incident = models.ForeignKey(Incident, models.SET_NULL, null=True, related_name="+")
    run_uid = models.CharField(max_length=16, null=True)
    is_skipped = models.BooleanField(default=False)  # it made no incident, or was sent as passed and is still queued
    name = models.TextField(default="")  # of its file within an archive, redacted
    fate = models.CharField(max_length=10, default="")  # once it is ready
    redactions = models.JSONField(default=dict)
    warnings = models.JSONField(default=list)
    held_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["pk"]
        indexes = [
            models.Index(fields=["held_at"], condition=models.Q(state="held"), name="piece_held"),
            models.Index(fields=["team"], condition=models.Q(state="queued"), name="piece_queued"),
        ]

    @property
    def current_fate(self) -> Fate:
        if self.state != Piece.State.READY:
            return Fate.WAITING if self.state == Piece.State.QUEUED else Fate.HELD
        return Fate(self.fate) if self.fate else Fate.NOT_FAILED if self.is_skipped else Fate.FAILED


class OpenTrace(models.Model):
    """A trace whose spans are still arriving. Its id is the sender's text, so only a keyed digest of it is here."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    digest = models.CharField(max_length=64)
    author = models.CharField(max_length=254)
    has_root = models.BooleanField(default=False)
    span_count = models.PositiveIntegerField(default=0)
    size = models.PositiveBigIntegerField(default=0)
    heard_at = models.DateTimeField(auto_now=True)
    created_at = models.DateTimeField(default=timezone.now)
    closed_at = models.DateTimeField(null=True, db_index=True)  # its spans stay a while, in case one more comes

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "digest"], name="one_row_per_open_trace")]


class SpanBatch(models.Model):
    """The spans of one trace that one request brought."""

    trace = models.ForeignKey(OpenTrace, models.CASCADE, related_name="batches")
    sealed = models.BinaryField()

    class Meta:
        ordering = ["pk"]


class RunDigest(models.Model):
    """A keyed digest of a run, as it was sent or as it is stored."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    incident = models.ForeignKey(Incident, models.CASCADE, related_name="digests")
    digest = models.CharField(max_length=64)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "digest"], name="one_incident_per_run")]


class BundleName(models.Model):
    """A path that an incident was pushed as. Each push of one run has a new bundle id, and each can be pulled."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    incident = models.ForeignKey(Incident, models.CASCADE, related_name="bundle_names")
    path = models.CharField(max_length=255)
    team = models.ForeignKey(Team, models.CASCADE, related_name="+", db_index=False)
    visibility = models.CharField(max_length=10, choices=Visibility)  # as for a layer
    updated_at = models.DateTimeField(auto_now=True)

    objects = VisibleLayers["BundleName"].as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["project", "path"], name="one_incident_per_bundle_path")]


class Shedding(models.Model):
    """How many of a team's runs have been counted without their steps, because its backlog was too long."""

    team = models.OneToOneField(Team, models.CASCADE, primary_key=True, related_name="+")
    runs = models.BigIntegerField()
    last_at = models.DateTimeField()
