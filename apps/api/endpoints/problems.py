from typing import Annotated, Any, Self

from django.http import Http404
from django.shortcuts import get_object_or_404
from pydantic import Field, StringConstraints, model_validator
from rest_framework import serializers

from apps.api.base import Endpoint, operation
from apps.api.problem_serializers import DetailsSerializer, ProblemSerializer, RegroupingSerializer
from apps.api.serializers import DiagnosisSerializer
from apps.incidents.drafts import Strict
from apps.incidents.groups import Problem
from apps.incidents.models import Diagnosis
from apps.problems import listing, outdated
from apps.problems.changes import MAX_AT_ONCE, Change
from apps.problems.details import Details
from apps.problems.listing import ProblemFilter
from apps.runs.selection import InProject
from apps.usecases.grouping import keep_outdated, regroup_outdated
from apps.usecases.merges import merge_problems, split_problem, undo_merge, undo_split
from apps.usecases.problem_diagnoses import clear_problem_diagnosis, confirm_for_problem, diagnose_problem
from apps.usecases.problems import change_problems, undo_decisions


class BulkChange(Change):
    problems: list[str] = Field(min_length=1, max_length=MAX_AT_ONCE)

    @model_validator(mode="after")
    def _has_no_title(self) -> Self:
        if self.title is not None:
            raise ValueError("cannot give several problems one title")
        return self


class Merge(Strict):
    problems: list[str] = Field(min_length=1, max_length=MAX_AT_ONCE, description="They become part of this one.")


class Split(Strict):
    incidents: list[str] = Field(min_length=1, max_length=1000, description="They become a new problem.")


class WholeDiagnosis(Strict):
    """Give one of the two."""

    diagnosis: str | None = Field(None, description="The id of a diagnosis of one of its incidents.")
    explanation: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] | None = None

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.diagnosis is None) == (self.explanation is None):
            raise ValueError("must have either diagnosis or explanation")
        return self


class SeveralSerializer(serializers.Serializer[Any]):
    results = ProblemSerializer(many=True)


class ProblemEndpoint(Endpoint):
    def problem(self, uid: str) -> Problem:
        """The one with this very id, so that a change never falls on a problem that its sender has not seen."""
        return get_object_or_404(listing.of_team(self.actor.team), uid=uid)

    def successor(self, uid: str) -> Problem:
        if problem := listing.of_team(self.actor.team).find(uid):
            return problem
        raise Http404

    def summaries(self, *uids: str) -> list[listing.Summary]:
        return listing.summaries([self.successor(uid) for uid in uids])


class Problems(ProblemEndpoint):
    @operation(ProblemSerializer, many=True, query=ProblemFilter, operation_id="problems_list")
    def get(self) -> object:
        """Your team's problems. By default, the last seen come first."""
        asked = self.query(ProblemFilter)
        self.paginator.ordering = asked.ordering  # type: ignore[union-attr]
        return listing.summaries(self.page(asked.problems(self.actor.team, self.actor.user)))

    @operation(SeveralSerializer, request=BulkChange, operation_id="problems_change")
    def patch(self) -> object:
        """Resolve, ignore, reopen or assign several problems: all of them, or none."""
        asked = self.body(BulkChange)
        uids = list(dict.fromkeys(asked.problems))
        change_problems(self.actor, [*map(self.problem, uids)], asked, self.fix(asked.fix) if asked.fix else None)
        return {"results": self.summaries(*uids)}


class OneProblem(ProblemEndpoint):
    @operation(ProblemSerializer)
    def get(self, id: str) -> object:
        """One problem. The id of one that was merged gives the problem that it is part of."""
        return self.summaries(id)[0]

    @operation(ProblemSerializer, request=Change)
    def patch(self, id: str) -> object:
        """Resolve, ignore, reopen, rename or assign it, or link its ticket. If it comes back, it is `regressed`."""
        problem, asked = self.problem(id), self.body(Change)
        change_problems(self.actor, [problem], asked, self.fix(asked.fix) if asked.fix else None)
        return self.summaries(id)[0]


class ProblemDecision(ProblemEndpoint):
    @operation(ProblemSerializer)
    def delete(self, id: str) -> object:
        """Undo the latest decision to resolve, ignore or reopen it. The one before holds again."""
        undo_decisions(self.actor, [self.problem(id)])
        return self.summaries(id)[0]


class ProblemDetails(ProblemEndpoint):
    @operation(DetailsSerializer)
    def get(self, id: str) -> object:
        """All that its page shows: rates, tags, what its runs share, examples with their causes, diagnoses, fixes."""
        return Details(self.successor(id))


class ProblemDiagnosis(ProblemEndpoint):
    @operation(DiagnosisSerializer, request=WholeDiagnosis)
    def put(self, id: str) -> object:
        """Confirm one diagnosis for the whole problem."""
        problem, asked = self.problem(id), self.body(WholeDiagnosis)
        if asked.explanation:
            return diagnose_problem(self.actor, problem, asked.explanation)
        diagnosis = get_object_or_404(Diagnosis.objects.visible_to(self.actor.team), uid=asked.diagnosis)
        return confirm_for_problem(self.actor, problem, diagnosis)

    @operation(None, 204)
    def delete(self, id: str) -> None:
        """Take that back. The diagnosis stays with its own incident."""
        clear_problem_diagnosis(self.actor, self.problem(id))


class ProblemMerge(ProblemEndpoint):
    @operation(ProblemSerializer, request=Merge)
    def post(self, id: str) -> object:
        """Take other problems into this one."""
        merge_problems(self.actor, self.problem(id), [self.problem(other) for other in self.body(Merge).problems])
        return self.summaries(id)[0]


class OneMerge(ProblemEndpoint):
    @operation(SeveralSerializer)
    def delete(self, id: str, merge: str) -> object:
        """Undo a merge. It returns this problem, and then those that are on their own again."""
        restored = undo_merge(self.actor, get_object_or_404(self.problem(id).merges, uid=merge))
        return {"results": self.summaries(id, *(part.uid for part in restored))}


class ProblemSplit(ProblemEndpoint):
    @operation(ProblemSerializer, 201, request=Split)
    def post(self, id: str) -> object:
        """Move some of its incidents to a new problem, which is returned."""
        return self.summaries(split_problem(self.actor, self.problem(id), self.body(Split).incidents).uid)[0]

    @operation(ProblemSerializer)
    def delete(self, id: str) -> object:
        """Undo the split that made this problem. It returns the one that its incidents went back to."""
        return self.summaries(undo_split(self.actor, self.problem(id)).uid)[0]


class Regrouping(Endpoint):
    @operation(RegroupingSerializer, query=InProject)
    def get(self) -> object:
        """What would become of the problems that an earlier release grouped by request."""
        return outdated.preview(self.own_project(self.query(InProject).project))

    @operation(RegroupingSerializer, query=InProject, request=None)
    def post(self) -> object:
        """Regroup them so. Their links go on working."""
        return regroup_outdated(self.actor, self.own_project(self.query(InProject).project))

    @operation(None, 204, query=InProject)
    def delete(self) -> None:
        """Keep them as they are."""
        keep_outdated(self.actor, self.own_project(self.query(InProject).project))
