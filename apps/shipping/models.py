from typing import Self

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from apps.core.fields import Identified
from apps.fixes.models import Fix
from apps.incidents.groups import Problem
from apps.incidents.models import Incident
from apps.problems.models import Triage
from apps.teams.models import Project, Team


class Shipments(models.QuerySet["Shipment"]):
    def visible_to(self, team: Team) -> Self:
        """Whoever wrote the fix: releases, runs and problems never leave their team."""
        has_a_problem = ~Q(problem=None) | Q(incident__recurrence__isnull=False)
        return self.filter(has_a_problem, project__team=team, project__deleted_at=None)

    def against(self, problem: Problem) -> Self:
        by_id = Q(incident__recurrence__isnull=True, problem__in=problem.with_parts())
        return self.filter(Q(incident__recurrence__problem=problem) | by_id, project=problem.project_id)


class Shipment(Identified):
    """A team's word that a fix for one of its problems is in a release, and in those after it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="shipments")
    # It outlives the fix, which may be another team's to delete.
    fix = models.ForeignKey(Fix, models.SET_NULL, null=True, related_name="shipments")
    release = models.TextField()  # redacted, as a run's tag is
    author = models.CharField(max_length=254)
    created_at = models.DateTimeField(default=timezone.now)

    problem = models.ForeignKey(Problem, models.SET_NULL, null=True, related_name="+")
    # The fix's, if it was in that problem. The shipment then follows it through splits and regrouping.
    incident = models.ForeignKey(Incident, models.SET_NULL, null=True, related_name="+")
    # The resolution that made it, so that undoing that takes it back too.
    decision = models.ForeignKey(Triage, models.SET_NULL, null=True, related_name="+")

    announced = ArrayField(models.CharField(max_length=40), default=list)  # the events that it has had

    objects = Shipments.as_manager()

    class Meta:
        ordering = ["-pk"]

    def current_problem(self) -> Problem | None:
        problems = self.project.problems
        followed = problems.filter(recurrences__incident=self.incident_id).first() if self.incident_id else None
        return followed or (problems.find(self.problem.uid) if self.problem else None)
