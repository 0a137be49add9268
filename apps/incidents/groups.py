"""The two ways that incidents belong together: as one problem that recurs, and in a category of cause.

The tables are here, below retrieval, which filters and collapses by them. apps.taxonomy fills them.
"""

from typing import Self

from django.contrib.postgres.fields import ArrayField
from django.db import models

from apps.core.fields import Identified, new_uid
from apps.incidents.visibility import Row
from apps.teams.models import Project, Team


class Problem(Identified):
    """Incidents of one project that are the same failure. Only its team sees it."""

    class State(models.TextChoices):
        OPEN = "open"
        RESOLVED = "resolved"
        REGRESSED = "regressed"

    team = models.ForeignKey(Team, models.CASCADE, related_name="problems", db_index=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="problems")
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    first_seen = models.DateTimeField()
    last_seen = models.DateTimeField()
    occurrences = models.PositiveIntegerField(default=0)

    class Meta:
        indexes = [models.Index(fields=["team", "last_seen"], name="problem_of_team")]


class Recurrence(models.Model):
    """An incident's place in a problem. It is a row of its own, so that regrouping locks no incident."""

    incident = models.OneToOneField("incidents.Incident", models.CASCADE, primary_key=True, related_name="recurrence")
    problem = models.ForeignKey(Problem, models.CASCADE, related_name="recurrences")
    # Digests, keyed by project. Equal fingerprints are one problem, and only runs with an equal outline are compared.
    fingerprint = models.CharField(max_length=32, null=True, db_index=True)
    outline = models.CharField(max_length=32)
    changed_values = ArrayField(models.IntegerField())

    class Meta:
        indexes = [models.Index(fields=["outline", "incident"], name="recurrence_outline")]


class Scoped(models.QuerySet[Row]):
    """For rows of one team, or of none, which stands for the whole hub."""

    def visible_to(self, team: Team | None) -> Self:
        return self.filter(models.Q(team=team) | models.Q(team=None))


class Category(models.Model):
    """A kind of cause. A family has no parent, and every other category has a family as its parent."""

    class State(models.TextChoices):
        PROPOSED = "proposed"
        ACCEPTED = "accepted"
        REJECTED = "rejected"
        MERGED = "merged"

    key = models.CharField(max_length=64, unique=True, default=new_uid)  # of a seed, its failure mode
    team = models.ForeignKey(Team, models.CASCADE, null=True, related_name="categories")
    is_seed = models.BooleanField(default=False)
    state = models.CharField(max_length=10, choices=State, default=State.PROPOSED)
    parent = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    nearest = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")
    merged_into = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")

    name = models.TextField()
    description = models.TextField()
    given_name = models.TextField(blank=True)  # this and the next are a reviewer's, and stand in for the two above
    given_description = models.TextField(blank=True)
    # The diagnoses that its name and description are drawn from. When its readers lose one, it is named again.
    sources = models.ManyToManyField("incidents.Diagnosis", related_name="named_categories")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = Scoped["Category"].as_manager()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.title

    @property
    def title(self) -> str:
        return self.given_name or self.name

    @property
    def summary(self) -> str:
        return self.given_description or self.description


class Placement(models.Model):
    """A diagnosis in a category, for one team or for all who may see it. A team's own go first, then the strongest."""

    class How(models.IntegerChoices):
        CLASSIFIED = 1
        INDUCED = 2
        CORRECTED = 3

    diagnosis = models.ForeignKey("incidents.Diagnosis", models.CASCADE, related_name="placements")
    team = models.ForeignKey(Team, models.CASCADE, null=True, related_name="+")
    category = models.ForeignKey(Category, models.CASCADE, null=True, related_name="placements")  # null: uncategorised
    how = models.PositiveSmallIntegerField(choices=How)
    fit = models.FloatField(default=0)  # the higher, the more typical
    is_example = models.BooleanField(default=False)  # new diagnoses are compared with it

    objects = Scoped["Placement"].as_manager()

    class Meta:
        indexes = [models.Index(fields=["team"], condition=models.Q(is_example=True), name="placement_examples")]
