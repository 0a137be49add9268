from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone

from apps.core.fields import Identified
from apps.fixes.models import Fix
from apps.incidents.groups import Problem
from apps.problems import mentions
from apps.teams.access import HUB
from apps.teams.models import Team


class Merge(Identified):
    """One merge that can be undone."""

    problem = models.ForeignKey(Problem, models.CASCADE, related_name="merges")
    parts = models.ManyToManyField(Problem, related_name="+")
    author = models.CharField(max_length=254)
    created_at = models.DateTimeField(auto_now_add=True)


class Triage(models.Model):
    """A decision on a problem's state. The latest holds, and stays when the problem regresses."""

    problem = models.ForeignKey(Problem, models.CASCADE, related_name="triages")
    state = models.CharField(max_length=10, choices=Problem.State)  # never regressed
    author = models.CharField(max_length=254)
    made_at = models.DateTimeField(default=timezone.now)
    merge = models.ForeignKey(Merge, models.CASCADE, null=True, related_name="+")  # if it was taken over from a part

    fix = models.ForeignKey(Fix, models.SET_NULL, null=True, related_name="+")
    release = models.TextField(default="")  # that has the fix, or none if it is resolved from `made_at`
    newest_release = models.TextField(default="")  # at that time

    until = models.DateTimeField(null=True)
    until_weekly = models.PositiveIntegerField(null=True)  # occurrences in seven days

    @property
    def can_be_undone(self) -> bool:
        """A copy goes only with the merge or the split that made it, and the hub would just decide the same again."""
        is_from_split = self.problem.split_from_id and not self.problem.triages.filter(pk__lt=self.pk).exists()
        return not (self.merge_id or is_from_split or self.author == HUB)


class TitleRequest(models.Model):
    """What the LLM has been asked about a problem's title. It holds no text but the sealed answer."""

    problem = models.OneToOneField(Problem, models.CASCADE, primary_key=True, related_name="+")
    digest = models.CharField(max_length=32, default="")  # of the hub's title that was last asked about
    times = models.PositiveSmallIntegerField(default=0)
    asked_at = models.DateTimeField(null=True, db_index=True)
    is_waiting = models.BooleanField(default=False)
    is_declined = models.BooleanField(default=False)  # a person has chosen the title
    sealed = models.BinaryField(null=True)  # the dialogue so far, which is not yet redacted


class Comment(Identified):
    """Talk within the team about a problem."""

    problem = models.ForeignKey(Problem, models.CASCADE, related_name="comments")
    author = models.CharField(max_length=254)
    text = models.TextField()  # redacted, with a mark where each of `mentioned` stands
    mentioned = ArrayField(models.EmailField(), default=list)
    created_at = models.DateTimeField(default=timezone.now)
    edited_at = models.DateTimeField(null=True)

    @property
    def as_written(self) -> str:
        return mentions.put_back(self.text, self.mentioned)


class Snapshot(models.Model):
    """The figures of a large team's overview."""

    team = models.OneToOneField(Team, models.CASCADE, primary_key=True, related_name="+")
    figures = models.JSONField()
    took = models.DurationField()
