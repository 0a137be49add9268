import json
from datetime import datetime
from typing import NamedTuple, Self

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.urls import reverse
from django.utils import timezone

from apps.alerts.triggers import Trigger
from apps.core import keys
from apps.core.fields import Identified
from apps.history.models import Event
from apps.teams.models import Membership, Project, Team


class Destination(NamedTuple):
    address: str
    secret: str = ""  # that signs a webhook

    def seal(self) -> bytes:
        return keys.seal(json.dumps(self).encode())


class Channels(models.QuerySet["Channel"]):
    def of_projects(self, team: Team) -> Self:
        """Without its members' mailboxes, which are each one's own."""
        rows = self.filter(team=team, project__isnull=False, project__deleted_at=None)
        return rows.select_related("project__team").prefetch_related("rules")


class Channel(Identified):
    """Where messages go: a project's webhook, chat or mailing list, or one member's own mailbox."""

    class Kind(models.TextChoices):
        WEBHOOK = "webhook"
        APPRISE = "apprise"
        EMAIL = "email"

    class Digest(models.TextChoices):
        OFF = "off"
        DAILY = "daily"
        WEEKLY = "weekly"

    team = models.ForeignKey(Team, models.CASCADE, related_name="channels")
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="channels")
    member = models.OneToOneField(Membership, models.CASCADE, null=True, related_name="mailbox")
    topics = ArrayField(models.CharField(max_length=20), default=list)  # a member has these in place of rules

    kind = models.CharField(max_length=10, choices=Kind)
    name = models.TextField(default="")
    service = models.CharField(max_length=50, default="")  # such as Slack
    sealed = models.BinaryField(null=True)  # its destination
    is_on = models.BooleanField(default=True)
    digest = models.CharField(max_length=10, choices=Digest, default=Digest.OFF)
    digest_due_at = models.DateTimeField(null=True, db_index=True)
    author = models.CharField(max_length=254)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = Channels.as_manager()

    def get_absolute_url(self) -> str:
        return reverse("channel", args=[self.uid])

    @property
    def title(self) -> str:
        return self.name or self.service

    @property
    def destination(self) -> Destination:
        if self.member:
            return Destination(self.member.user.email)
        return Destination(*json.loads(keys.unseal(self.sealed or b"")))


class Rule(models.Model):
    channel = models.ForeignKey(Channel, models.CASCADE, related_name="rules")
    when = models.CharField(max_length=30, choices=Trigger)
    environment = models.TextField(null=True)  # as the runs' tags have it; null is any

    class Meta:
        ordering = ["pk"]


class Alert(Identified):
    """An event that somebody is told of. Its id is the same on every channel."""

    event = models.OneToOneField(Event, models.CASCADE, related_name="alert")
    type = models.CharField(max_length=30)  # a trigger, or the action of an event that only mailboxes get
    # Of a new problem. If the hub regroups that incident, its next problem is no news.
    first_incident_id = models.BigIntegerField(null=True, db_index=True)


class Delivery(Identified):
    """One message on its way. It holds no text but a sealed letter: the rest is worded anew for each attempt."""

    class Kind(models.TextChoices):
        ALERT = "alert"
        SUMMARY = "summary"
        DIGEST = "digest"
        TEST = "test"
        LETTER = "letter"  # an invitation, or a link that resets a password

    class Status(models.TextChoices):
        QUEUED = "queued"
        SENT = "sent"
        FAILED = "failed"
        DROPPED = "dropped"  # there was no longer anything to say, or anyone to tell

    channel = models.ForeignKey(Channel, models.CASCADE, null=True, related_name="deliveries", db_index=False)
    kind = models.CharField(max_length=10, choices=Kind)
    alerts = models.ManyToManyField(Alert, related_name="deliveries")
    sealed = models.BinaryField(null=True)

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    attempts = models.PositiveSmallIntegerField(default=0)
    due_at = models.DateTimeField(default=timezone.now)
    result = models.TextField(default="")  # of the last attempt, in the hub's own words
    tried_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        indexes = [
            models.Index(fields=["channel", "id"], name="delivery_of_channel"),
            models.Index(fields=["due_at"], condition=models.Q(status="queued"), name="delivery_due"),
        ]

    @property
    def next_attempt_at(self) -> datetime | None:
        return self.due_at if self.status == Delivery.Status.QUEUED else None
