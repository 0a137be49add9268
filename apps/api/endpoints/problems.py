from typing import Literal

from django.shortcuts import get_object_or_404
from pydantic import Field
from rest_framework import serializers

from apps.api.base import Endpoint, NewestFirst, operation
from apps.incidents.drafts import Strict
from apps.incidents.groups import Problem
from apps.taxonomy import problems
from apps.teams import projects
from apps.usecases.problems import merge_problems, reopen_problem, resolve_problem, split_problem


class ProblemChange(Strict):
    state: Literal["open", "resolved"]
    fix: str | None = Field(None, description="The id of the fix that resolved it.")


class Merge(Strict):
    problems: list[str] = Field(min_length=1, max_length=100, description="They become part of this one.")


class Split(Strict):
    incidents: list[str] = Field(min_length=1, max_length=1000, description="They become a new problem.")


class ProblemSerializer(serializers.ModelSerializer[Problem]):
    id = serializers.CharField(source="uid")
    title = serializers.CharField()
    incident = serializers.CharField(help_text="Its first. `GET incidents?problem=` lists them all.")
    project = serializers.CharField()
    fix = serializers.CharField(source="resolution.fix.uid", allow_null=True)
    resolved_at = serializers.DateTimeField(source="resolution.resolved_at", allow_null=True)

    class Meta:
        model = Problem
        fields = [
            *("id", "title", "incident", "project", "state"),
            *("first_seen", "last_seen", "occurrences", "fix", "resolved_at"),
        ]


class ProblemFilter(Strict):
    project: str | None = Field(None, description="TEAM/PROJECT")
    state: Problem.State | None = None


class LastSeenFirst(NewestFirst):
    ordering = ("-last_seen", "-id")  # type: ignore[assignment]


class Problems(Endpoint):
    pagination_class = LastSeenFirst

    @operation(ProblemSerializer, many=True, query=ProblemFilter, operation_id="problems_list")
    def get(self) -> object:
        """Your team's problems, the last seen first."""
        wanted = self.query(ProblemFilter).model_dump(exclude_none=True)
        if "project" in wanted:
            wanted["project"] = projects.find(wanted["project"], self.actor.team)
        return self.page(problems.of_team(self.actor.team).filter(**wanted))


class ProblemEndpoint(Endpoint):
    def problem(self, uid: str) -> Problem:
        return get_object_or_404(problems.of_team(self.actor.team), uid=uid)


class OneProblem(ProblemEndpoint):
    @operation(ProblemSerializer)
    def get(self, id: str) -> object:
        """One problem."""
        return self.problem(id)

    @operation(ProblemSerializer, request=ProblemChange)
    def patch(self, id: str) -> object:
        """Resolve or reopen a problem. If it happens again after it was resolved, it is `regressed`."""
        problem, change = self.problem(id), self.body(ProblemChange)
        if change.state == "resolved":
            resolve_problem(self.actor, problem, self.fix(change.fix) if change.fix else None)
        else:
            reopen_problem(self.actor, problem)
        return self.get(self.request, id=id)


class ProblemMerge(ProblemEndpoint):
    @operation(ProblemSerializer, request=Merge)
    def post(self, id: str) -> object:
        """Take other problems into this one."""
        merge_problems(self.actor, self.problem(id), [self.problem(other) for other in self.body(Merge).problems])
        return self.problem(id)


class ProblemSplit(ProblemEndpoint):
    @operation(ProblemSerializer, 201, request=Split)
    def post(self, id: str) -> object:
        """Move some of its incidents to a new problem, which is returned."""
        new = split_problem(self.actor, self.problem(id), self.body(Split).incidents)
        return self.problem(new.uid)
