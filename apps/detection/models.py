from django.db import models
from django.utils import timezone

from apps.core.fields import Identified
from apps.detection.rules import RULE, AnyRule
from apps.teams.models import Project


class Detector(models.Model):
    """A project's trained model. It holds hashed terms and numbers, and no text."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="detector")
    version = models.PositiveSmallIntegerField(default=0)
    stored = models.BinaryField(null=True)
    trained_at = models.DateTimeField(null=True)
    has_passes = models.BooleanField(default=False)  # where only failures are sent, there is nothing to learn
    outcomes = models.PositiveBigIntegerField(default=0)  # that have ever been given or changed
    outcomes_at_training = models.PositiveBigIntegerField(default=0)


class Check(Identified):
    """A rule over a run's steps. Its text is such as the project would not hide."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="checks")
    stored_rule = models.JSONField()
    is_on = models.BooleanField()
    text_was_hidden = models.BooleanField(default=False)  # since it was written, so it is off until it is edited
    created_at = models.DateTimeField(auto_now_add=True)

    @property
    def rule(self) -> AnyRule:
        return RULE.validate_python(self.stored_rule)


class Rubric(models.Model):
    """What the LLM holds a sample of a project's unknown runs to."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    text = models.TextField(default="")
    share = models.FloatField(default=0.1)
    is_on = models.BooleanField(default=False)

    failed_calls = models.PositiveSmallIntegerField(default=0)  # in a row
    error = models.TextField(default="")  # of the latest call, in the hub's own words
    error_at = models.DateTimeField(null=True)
    paused_until = models.DateTimeField(null=True)

    @property
    def is_paused(self) -> bool:
        return self.paused_until is not None and self.paused_until > timezone.now()


class Judgement(models.Model):
    """A run that was drawn for the rubric. The model's reason waits sealed, and is then kept with the run."""

    class State(models.TextChoices):
        WAITING = "waiting"
        ANSWERED = "answered"  # and yet to be redacted
        PASSED = "passed"
        FAILED = "failed"
        CANNOT_TELL = "cannot_tell"
        UNANSWERED = "unanswered"  # the model failed, or the budget ran out

    UNFINISHED = (State.WAITING, State.ANSWERED)

    project = models.ForeignKey(Project, models.CASCADE, related_name="judgements", db_index=False)
    run_uid = models.CharField(max_length=16, db_index=True)
    state = models.CharField(max_length=11, choices=State, default=State.WAITING)
    sealed = models.BinaryField(null=True)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        indexes = [models.Index(fields=["project", "state", "id"], name="judgement_of_project")]
