from typing import Self

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.urls import reverse

from apps.core.fields import Identified
from apps.core.types import JsonObject
from apps.detection.rules import RULE, AnyRule
from apps.incidents.groups import Problem
from apps.incidents.models import Incident
from apps.regression import stand_ins
from apps.teams.models import Project, Team

LOST = "<hidden {}>"  # stands for a field of a rule, by its name

NO_INPUT = "Its incident was deleted, and the input with it. Write another input, or delete the case."
NO_RULE = "Some of its check's text has been hidden or deleted, so the check cannot fire. Edit the check."


class CaseStatus(models.TextChoices):
    """The worst first."""

    REGRESSED = "regressed"
    CRASHED = "crashed"
    UNDECIDED = "undecided"
    PASSED = "passed"


class Cases(models.QuerySet["Case"]):
    def of_team(self, team: Team) -> Self:
        return self.filter(team=team, project__deleted_at=None)

    def of_problem(self, problem: Problem) -> Self:
        """`Case.current_problem`, for queries."""
        left_behind = Q(incident__recurrence=None, problem__in=problem.with_parts())
        return self.filter(Q(incident__recurrence__problem=problem) | left_behind)


class Case(Identified):
    """A task to run again, and a rule that a run breaks if the failure has recurred. Only its team sees it."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    project = models.ForeignKey(Project, models.CASCADE, related_name="cases")
    incident = models.ForeignKey(Incident, models.SET_NULL, null=True, related_name="cases")
    # For when the incident is in none. It may dangle, so that cases and problems never wait for each other's locks.
    problem = models.ForeignKey(Problem, models.DO_NOTHING, null=True, related_name="+", db_constraint=False)

    title = models.TextField()
    input = models.TextField()  # empty once a person has deleted the incident
    later_turns = ArrayField(models.TextField(), default=list)
    stand_ins = models.JSONField(default=dict)
    anchor = models.PositiveIntegerField(null=True)
    stored_rule = models.JSONField()
    rule_lost_text = models.BooleanField(default=False)
    tolerated_rate = models.FloatField()
    is_on = models.BooleanField(default=True)

    # The incident's, so that an edit gets the same placeholders, also after the incident has expired.
    salt = models.CharField(max_length=16)
    known_values = models.JSONField(default=list)
    agents = ArrayField(models.TextField(), default=list)

    failing_since = models.ForeignKey("TestRun", models.SET_NULL, null=True, related_name="first_failures")
    author = models.CharField(max_length=254)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = Cases.as_manager()

    def get_absolute_url(self) -> str:
        return reverse("case", args=[self.uid])

    @property
    def rule(self) -> AnyRule:
        return RULE.validate_python(self.stored_rule)

    @property
    def editable(self) -> JsonObject:
        """A copy of what an edit can change, by the names that the API has for it."""
        plain = {name: getattr(self, name) for name in ("title", "input", "later_turns", "anchor", "tolerated_rate")}
        return plain | {"rule": self.stored_rule, "stand_ins": dict(self.stand_ins)}

    @property
    def turns(self) -> list[str]:
        return [self.input, *self.later_turns]

    @property
    def redacted(self) -> list[str]:
        return stand_ins.placeholders_in(self.turns)

    @property
    def filled_input(self) -> str:
        return stand_ins.filled(self.input, self.stand_ins)

    @property
    def filled_later_turns(self) -> list[str]:
        return [stand_ins.filled(turn, self.stand_ins) for turn in self.later_turns]

    @property
    def cannot_run(self) -> str | None:
        return NO_INPUT if not self.input else NO_RULE if self.rule_lost_text else None

    @property
    def current_problem(self) -> Problem | None:
        """It follows its incident through merges and splits."""
        if place := getattr(self.incident, "recurrence", None):
            return place.problem  # type: ignore[no-any-return]
        try:
            problem = self.problem
            while problem and problem.merged_into:
                problem = problem.merged_into
        except Problem.DoesNotExist:
            return None
        return problem


class TestRun(Identified):
    """One report of a project's cases. It is no run of the agent, so no rate counts it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="test_runs", db_index=False)
    key = models.CharField(max_length=32)  # a digest of the idempotency key
    digest = models.CharField(max_length=32)  # of what was posted with that key
    release = models.TextField(null=True)
    commit = models.TextField(null=True)
    counts = models.JSONField()  # of its results, by status
    author = models.CharField(max_length=254)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "key"], name="a_test_run_counts_once")]

    def get_absolute_url(self) -> str:
        return reverse("test_run", args=[self.uid])

    @property
    def status(self) -> CaseStatus:
        return next(status for status in CaseStatus if self.counts.get(status))

    @property
    def version(self) -> str:
        """What it ran on, in a few characters."""
        commit = self.commit and (self.commit[:10] + self.commit[40:] if len(self.commit) >= 40 else self.commit)
        return f"{self.release} ({commit})" if self.release and commit else self.release or commit or ""


class Result(models.Model):
    """It outlives its case, so that a test run that failed goes on saying so."""

    test_run = models.ForeignKey(TestRun, models.CASCADE, related_name="results")
    case = models.ForeignKey(Case, models.SET_NULL, null=True, related_name="results", db_index=False)
    case_uid = models.CharField(max_length=16)
    status = models.CharField(max_length=9, choices=CaseStatus)
    trials = models.PositiveIntegerField()
    recurred = models.PositiveIntegerField()
    crashed = models.PositiveIntegerField()

    class Meta:
        indexes = [models.Index(fields=["case", "id"], name="result_of_case")]

    @property
    def finished(self) -> int:
        return self.trials - self.crashed
