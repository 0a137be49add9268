from typing import Any, Self

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Coalesce, Least
from django.urls import reverse

from apps.core.fields import ExactJsonField, Identified, new_uid
from apps.incidents.drafts import LEADS, DiagnosisDraft, State
from apps.incidents.groups import Placement
from apps.incidents.shapes import Event
from apps.incidents.visibility import Visible, VisibleLayers, seen_by_all
from apps.teams.models import Project, Team, Visibility


class Incidents(Visible["Incident"]):
    def listed_for(self, team: Team | None) -> Self:
        return self.visible_to(team).filter(withdrawn_at=None)


class Incident(Identified):
    """One redacted run. Every text column here, and in the rows below it, has passed the redactor."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="incidents", db_index=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="incidents", db_index=False)
    visibility = models.CharField(max_length=10, choices=Visibility, default=Visibility.TEAM)

    title = models.TextField()
    trace_id = models.TextField(null=True)
    task_id = models.TextField(null=True)
    goal = models.TextField(null=True)
    framework = models.TextField(null=True)
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)
    metadata = ExactJsonField(default=dict)
    manifest = ExactJsonField(default=dict)
    step_count = models.PositiveIntegerField()
    agents = ArrayField(models.TextField(), default=list)  # all that took a step

    redactions = models.JSONField(default=dict)  # distinct hidden values, by type
    known_values = models.JSONField(default=list)  # their keyed hashes, so that later text is covered
    salt = models.CharField(max_length=16, default=new_uid)  # of those hashes, and of the placeholders
    rules_version = models.PositiveIntegerField()

    # All its runs turned out not to have failed. It opens by its link, and is in no list, search or problem.
    withdrawn_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    objects = Incidents.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["project", "id"], name="incident_of_project"),
            models.Index(fields=["team", "id"], name="incident_of_team"),
            models.Index(fields=["id"], condition=models.Q(visibility=Visibility.HUB), name="incident_shared"),
            models.Index(fields=["project"], condition=~models.Q(withdrawn_at=None), name="incident_withdrawn"),
        ]

    def get_absolute_url(self) -> str:
        return reverse("incident", args=[self.uid])

    @property
    def is_shared(self) -> bool:
        return seen_by_all(self)

    def default_visibility_for(self, writer: Team) -> Visibility:
        """A team's layers go wherever its incident goes. What it adds to another's is private until it is shared."""
        return Visibility.HUB if writer.pk == self.team_id else Visibility.TEAM


class Step(models.Model):
    """An AgentDebugX event at a position. Its own ids repeat or are missing, so nothing refers to them."""

    team = models.ForeignKey(Team, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)
    incident = models.ForeignKey(Incident, models.CASCADE, related_name="steps", db_index=False)
    position = models.PositiveIntegerField()

    event_id = models.TextField(null=True)
    trace_id = models.TextField(null=True)
    parent_event_id = models.TextField(null=True)
    agent_name = models.TextField()
    event_type = models.CharField(max_length=20)
    module = models.TextField(null=True)
    step_index = models.BigIntegerField(null=True)
    timestamp = models.DateTimeField(null=True)
    input = ExactJsonField(null=True)
    output = ExactJsonField(null=True)
    error = models.TextField(null=True)
    duration_ms = models.FloatField(null=True)
    metadata = ExactJsonField(default=dict)
    artifacts = ExactJsonField(default=list)

    class Meta:
        ordering = ["position"]
        constraints = [models.UniqueConstraint(fields=["incident", "position"], name="one_step_per_position")]

    def as_event(self) -> Event:
        return Event.model_construct(**{name: getattr(self, name) for name in Event.model_fields})


class Artifact(models.Model):
    """A file that came with the run: its redacted text, or only its type, size and hash when it is binary."""

    incident = models.ForeignKey(Incident, models.CASCADE, related_name="artifacts")
    path = models.TextField()
    media_type = models.TextField()
    size = models.PositiveBigIntegerField()
    sha256 = models.TextField(null=True)
    text = models.TextField(null=True)

    class Meta:
        ordering = ["pk"]


class Occurrence(models.Model):
    """One time that the run happened. A deterministic failure is one incident with many of these."""

    team = models.ForeignKey(Team, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False)
    incident = models.ForeignKey(Incident, models.CASCADE, related_name="occurrences")
    trace_id = models.TextField(null=True)
    started_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)


def happened_at(through: str = "") -> Least:
    """For a query on occurrences or incidents. A sender's clock can be wrong, but no run happens after its upload."""
    return Least(Coalesce(f"{through}started_at", f"{through}created_at"), f"{through}created_at")


class Layer(Identified):
    """Something that a team adds to an incident, its own or another's."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    # `hub` reaches as far as the incident does, so sharing an incident needs no change here.
    visibility = models.CharField(max_length=10, choices=Visibility)
    author = models.CharField(max_length=254)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        abstract = True

    @property
    def is_shared(self) -> bool:
        return seen_by_all(self)


class Diagnoses(VisibleLayers["Diagnosis"]):
    def causes(self) -> Self:
        """`Diagnosis.names_a_cause`, for queries."""
        return self.filter(Q(state=State.CONFIRMED) | (Q(state=State.PROPOSED) & ~Q(method__in=LEADS)))

    def best_first(self, *before: str) -> Self:
        """The confirmed one, other causes, leads, then the rejected; the newest first among equals."""
        ranks = {"open": ~Q(state=State.CONFIRMED), "rejected": Q(state=State.REJECTED), "lead": Q(method__in=LEADS)}
        return self.alias(**ranks).order_by(*before, *ranks, "-pk")

    def best_of_each_incident(self) -> "Diagnoses":
        """An incident without one is undiagnosed."""
        return Diagnosis.objects.filter(pk__in=self.causes().best_first("incident").distinct("incident").values("pk"))

    def with_category(self, team: Team) -> models.QuerySet[Any]:
        """Adds `category`, where the team finds each one."""
        placed = Placement.objects.in_force(team).filter(diagnosis=models.OuterRef("pk"))
        return self.annotate(category=models.Subquery(placed.values("category")[:1]))


class Diagnosis(Layer):
    incident = models.ForeignKey(Incident, models.CASCADE, related_name="diagnoses")
    method = models.CharField(max_length=20)
    source = models.TextField(null=True)
    state = models.CharField(max_length=10, default=State.PROPOSED.value)
    reviewed_by = models.CharField(max_length=254, blank=True)
    reviewed_at = models.DateTimeField(null=True)

    position = models.PositiveIntegerField(null=True)
    agent = models.TextField(null=True)
    failure_mode = models.TextField(null=True)
    explanation = models.TextField()
    evidence = ExactJsonField(default=list)
    report = ExactJsonField(null=True)  # the whole report that it came from
    corrects = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    # Another team, whose words this corrected copy repeats. That team can still hide and withdraw them.
    words_from = models.ForeignKey(Team, models.SET_NULL, null=True, related_name="+")

    edited_at = models.DateTimeField(null=True)

    # Not a column: it depends on which fixes the reader may see, so whoever reads those sets it.
    intervention_verified = False

    objects = Diagnoses.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["incident"], condition=models.Q(state=State.CONFIRMED.value), name="one_confirmed_diagnosis"
            )
        ]

    def as_draft(self) -> DiagnosisDraft:
        return DiagnosisDraft(**{name: getattr(self, name) for name in DiagnosisDraft.model_fields})

    @property
    def names_a_cause(self) -> bool:
        return self.state == State.CONFIRMED or (self.state != State.REJECTED and self.method not in LEADS)

    @property
    def explains(self) -> bool:
        """Whether its words say what went wrong. The locator's say only why it suspects the step."""
        return self.names_a_cause and self.method not in LEADS and bool(self.explanation.strip())


class Note(Layer):
    incident = models.ForeignKey(Incident, models.CASCADE, related_name="notes")
    text = models.TextField()
    edited_at = models.DateTimeField(null=True)

    objects = VisibleLayers["Note"].as_manager()

    class Meta:
        ordering = ["pk"]
