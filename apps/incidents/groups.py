"""The two ways that incidents belong together: as one problem that recurs, and in a category of cause.

The tables are here, below retrieval, which filters and collapses by them. apps.problems and apps.taxonomy fill them.
"""

from typing import Self

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.urls import reverse

from apps.core.fields import Identified, new_uid
from apps.incidents.visibility import Row
from apps.teams.models import Membership, Project, Team


class Problems(models.QuerySet["Problem"]):
    def live(self) -> Self:
        return self.filter(merged_into=None)

    def find(self, uid: str) -> "Problem | None":
        """The id of a problem that was merged leads to the one that it is part of now."""
        problem = self.filter(uid=uid).first()
        while problem and problem.merged_into_id:
            problem = self.filter(pk=problem.merged_into_id).first()
        return problem


class Problem(Identified):
    """Incidents of one project in which the same thing went wrong. Only its team sees it."""

    class State(models.TextChoices):
        OPEN = "open"
        RESOLVED = "resolved"
        REGRESSED = "regressed"
        IGNORED = "ignored"

    class Grouping(models.TextChoices):
        AUTOMATIC = "automatic"  # its incidents move when the hub learns better
        REVIEWED = "reviewed"  # a person has decided on it, so they stay
        OUTDATED = "outdated"  # a release that grouped by request made it, and they stay until someone asks

    class TitleSource(models.TextChoices):
        HUB = "hub"
        MODEL = "model"
        PERSON = "person"

    team = models.ForeignKey(Team, models.CASCADE, related_name="problems", db_index=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="problems")
    state = models.CharField(max_length=10, choices=State, default=State.OPEN)
    first_seen = models.DateTimeField()
    last_seen = models.DateTimeField()
    occurrences = models.PositiveIntegerField(default=0)

    title = models.TextField(default="")
    title_source = models.CharField(max_length=6, choices=TitleSource, default=TitleSource.HUB)
    hub_title = models.TextField(default="")  # this and the kind are its main fingerprint's
    kind = models.CharField(max_length=40, default="")
    diagnosis = models.ForeignKey("incidents.Diagnosis", models.SET_NULL, null=True, related_name="+")
    assignee = models.ForeignKey(Membership, models.SET_NULL, null=True, related_name="problems")
    ticket = models.TextField(null=True)  # a link
    exported_as = models.CharField(max_length=16, null=True)  # its id in the export that it came from

    grouping = models.CharField(max_length=10, choices=Grouping, default=Grouping.AUTOMATIC)
    # A merged problem keeps its row, for its link and so that the merge can be undone.
    merged_into = models.ForeignKey("self", models.CASCADE, null=True, related_name="parts")
    split_from = models.ForeignKey("self", models.SET_NULL, null=True, related_name="+")

    objects = Problems.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["team", "last_seen"], name="problem_of_team"),
            models.Index(fields=["team", "first_seen"], name="problem_by_first_seen"),
            models.Index(
                fields=["team", "occurrences", "id"],
                condition=models.Q(state__in=["open", "regressed"]),
                name="problem_by_size",
            ),
            models.Index(fields=["team"], condition=models.Q(state="regressed"), name="problem_regressed"),
            models.Index(
                fields=["exported_as"], condition=models.Q(exported_as__isnull=False), name="problem_imported"
            ),
        ]

    def get_absolute_url(self) -> str:
        return reverse("problem", args=[self.uid])

    def with_parts(self) -> list[int]:
        """It, and all that were merged into it, at any remove."""
        found = added = [self.pk]
        while added := list(Problem.objects.filter(merged_into__in=added).values_list("pk", flat=True)):
            found = found + added
        return found


class Fingerprint(models.Model):
    """A fault, and the problem to which runs with that fault go. A merged problem has several."""

    problem = models.ForeignKey(Problem, models.CASCADE, related_name="fingerprints")
    origin = models.ForeignKey(Problem, models.CASCADE, related_name="own_fingerprints")  # if merges are undone
    digest = models.CharField(max_length=32)  # keyed by project
    kind = models.CharField(max_length=40)
    title = models.TextField()
    mistake = models.CharField(max_length=20, default="")  # its kind in the taxonomy's words, unless it is vague
    # Other runs with this fault belong elsewhere, as after a split. It takes only those that are like its own.
    is_narrow = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["digest", "is_narrow"], name="fingerprint_digest")]


class Recurrence(models.Model):
    """An incident's place in a problem. It is a row of its own, so that regrouping locks no incident."""

    # In place of the version, for an incident that is to be explained again.
    DUE = 0

    incident = models.OneToOneField("incidents.Incident", models.CASCADE, primary_key=True, related_name="recurrence")
    problem = models.ForeignKey(Problem, models.CASCADE, related_name="recurrences", db_index=False)
    fingerprint = models.ForeignKey(Fingerprint, models.CASCADE, related_name="recurrences", db_index=False)
    terms = ArrayField(models.IntegerField(), default=list)  # hashed, to tell the parts of a split apart

    position = models.PositiveIntegerField(null=True)  # of the fault
    probability = models.FloatField(default=0)
    is_sure = models.BooleanField(default=True)  # enough for a search to show one incident for the others

    version = models.PositiveSmallIntegerField(default=DUE)
    compared_with = models.PositiveIntegerField(default=0)  # `faults.weight_of_history`, at that time

    class Meta:
        indexes = [
            models.Index(fields=["problem", "incident"], name="recurrence_of_problem"),
            models.Index(fields=["fingerprint", "incident"], name="recurrence_of_fingerprint"),
            models.Index(fields=["problem"], condition=models.Q(version=0), name="recurrence_due"),
        ]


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
    # It holds its team's undiagnosed incidents in which the hub found this kind of mistake.
    mistake = models.CharField(max_length=20, default="")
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


class Placements(Scoped["Placement"]):
    def in_force(self, team: Team) -> Self:
        """Of a diagnosis's placements, the first counts: the team's own, then the strongest."""
        decided = models.Q(category=None) | models.Q(category__state=Category.State.ACCEPTED)
        rows = self.visible_to(team).filter(decided, is_doubtful=False)
        return rows.order_by(models.F("team").asc(nulls_last=True), "-how", "-fit")


class Placement(models.Model):
    """A diagnosis in a category, for one team or for all who may see it."""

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
    # The nearest example, if it was placed by them. With no constraint, since that may be being deleted.
    like = models.ForeignKey(
        "incidents.Diagnosis", models.DO_NOTHING, null=True, related_name="+", db_constraint=False, db_index=False
    )
    is_doubtful = models.BooleanField(default=False)  # it does not count until a person says so

    objects = Placements.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["team"], condition=models.Q(is_example=True), name="placement_examples"),
            models.Index(fields=["team"], condition=models.Q(is_doubtful=True), name="placement_doubtful"),
        ]
