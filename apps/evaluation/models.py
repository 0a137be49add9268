"""These tables hold ids and numbers. The only text of a user's or a model's is sealed, and goes when the work stops."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.urls import reverse

from apps.core.fields import Identified
from apps.incidents.models import Incident
from apps.teams.models import Project, Team


class Lessons(models.TextChoices):
    NONE = "none", "no lessons"
    RANDOM = "random", "random lessons"
    RETRIEVED = "retrieved", "retrieved lessons"


class LeaveOut(models.TextChoices):
    """What is left out together with a case. Each includes those above it."""

    COPIES = "copies", "its copies"
    TASK = "task", "the other runs of its task"
    PROBLEM = "problem", "the other runs of its task and its problem"


class Spending(models.Model):
    calls = models.PositiveIntegerField(default=0)
    tokens = models.PositiveBigIntegerField(default=0)
    cost = models.FloatField(null=True)  # in US dollars, where the price is known

    class Meta:
        abstract = True

    def add_spending(self, calls: int, tokens: int, cost: float | None) -> None:
        self.calls, self.tokens = self.calls + calls, self.tokens + tokens
        if cost:
            self.cost = (self.cost or 0) + cost


class Evaluation(Identified, Spending):
    class Status(models.TextChoices):
        RUNNING = "running"
        STOPPED = "stopped"
        READY = "ready"

    team = models.ForeignKey(Team, models.CASCADE, related_name="evaluations")
    project = models.ForeignKey(Project, models.CASCADE, null=True, related_name="+")  # of its cases; null for all
    author = models.CharField(max_length=254)
    created_at = models.DateTimeField(auto_now_add=True)

    method = models.CharField(max_length=20)
    model = models.TextField(blank=True)
    lessons = ArrayField(models.CharField(max_length=10, choices=Lessons))  # empty without an LLM
    suspects = models.BooleanField()
    runs = models.BooleanField()
    leave_out = models.CharField(max_length=10, choices=LeaveOut)
    commonest_step = models.PositiveIntegerField()

    estimated_tokens = models.PositiveBigIntegerField()
    max_tokens = models.PositiveBigIntegerField()
    status = models.CharField(max_length=10, choices=Status, default=Status.RUNNING)
    message = models.TextField(blank=True)  # why it stopped

    class Meta:
        ordering = ["pk"]

    def get_absolute_url(self) -> str:
        return reverse("evaluation", args=[self.uid])

    @property
    def is_running(self) -> bool:
        return self.status == self.Status.RUNNING

    @property
    def trials(self) -> models.QuerySet["Trial"]:
        return Trial.objects.filter(case__evaluation=self)


class Case(models.Model):
    """A confirmed incident, with its label as it was when the evaluation began."""

    evaluation = models.ForeignKey(Evaluation, models.CASCADE, related_name="cases")
    incident = models.ForeignKey(Incident, models.CASCADE, related_name="+")
    position = models.PositiveIntegerField()
    is_verified = models.BooleanField()  # by an intervention
    is_hubs_own = models.BooleanField()  # the hub proposed the label, and a person only confirmed it

    # The rest is filled in when the case is prepared.
    is_prepared = models.BooleanField(default=False)
    agents_steps = ArrayField(models.IntegerField(), default=list)  # all that the guilty agent took
    duplicates = models.PositiveIntegerField(default=0)
    cluster = models.BigIntegerField(default=0)  # equal for cases that are each other's duplicates
    first_symptom = models.PositiveIntegerField(null=True)
    suspects = ArrayField(models.IntegerField(), default=list)  # the likeliest first
    probabilities = ArrayField(models.FloatField(), default=list)

    class Meta:
        ordering = ["pk"]


class Trial(Spending):
    """One diagnosis of a case by the model, with one kind of lessons."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="trials")
    lessons = models.CharField(max_length=10, choices=Lessons)
    sources = ArrayField(models.BigIntegerField(), default=list)  # the incidents that its lessons are made from
    scores = models.JSONField(default=list)  # of retrieved lessons, as pairs of an incident and its score
    lesson_count = models.PositiveSmallIntegerField(default=0)

    is_done = models.BooleanField(default=False)
    position = models.PositiveIntegerField(null=True)
    error = models.TextField(blank=True)  # in the hub's words
    got_no_reply = models.BooleanField(default=False)
    sealed = models.BinaryField(null=True)  # the answers so far, which have not passed the redactor

    class Meta:
        ordering = ["pk"]
