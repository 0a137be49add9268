from functools import partial
from typing import Any, Literal

from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field
from pydantic import Field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Endpoint, operation
from apps.api.schema import query_parameters
from apps.core.addresses import absolute_url
from apps.core.errors import Gone
from apps.incidents.groups import Problem
from apps.incidents.models import Incident
from apps.regression import drafting, inspect_samples, listing
from apps.regression.drafts import CaseChange, CaseFields, NewCase, TestRunDraft
from apps.regression.models import Case, CaseStatus, Result, TestRun
from apps.regression.rule_evidence import Example
from apps.regression.rule_ranking import Proposal
from apps.runs.selection import InProject
from apps.usecases import cases
from apps.usecases.case_results import add_test_run

FORMAT = 1
KEY = "Posting again with the same key counts once."


class CaseFilter(InProject):
    incident: str | None = None
    problem: str | None = None


class ExportQuery(InProject):
    form: Literal["jsonl", "json"] = Field("jsonl", description="`json` gives the same samples as `{results}`.")


class NewTestRun(TestRunDraft):
    idempotency_key: str | None = Field(None, min_length=1, description=KEY)


class Linked(serializers.Serializer[Any]):
    id = serializers.CharField(source="uid")
    url = serializers.SerializerMethodField()

    @extend_schema_field(str)
    def get_url(self, row: Case | TestRun) -> str:
        return absolute_url(self.context["request"], row.get_absolute_url())


class TestedVersionSerializer(Linked):
    release = serializers.CharField(allow_null=True)
    commit = serializers.CharField(allow_null=True)
    created_at = serializers.DateTimeField()


class TrialCountsSerializer(serializers.Serializer[Any]):
    status = serializers.ChoiceField(CaseStatus.choices)
    trials = serializers.IntegerField(help_text="All that ran, the crashed ones among them.")
    recurred = serializers.IntegerField()
    crashed = serializers.IntegerField()


class PastResultSerializer(TrialCountsSerializer):
    test_run = TestedVersionSerializer()


class CaseResultSerializer(TrialCountsSerializer):
    case = serializers.CharField(source="case_uid")
    title = serializers.CharField(source="case.title", allow_null=True, help_text="Null once the case is deleted.")


class CaseContentSerializer(serializers.Serializer[Any]):
    title = serializers.CharField()
    project = serializers.CharField()
    incident = serializers.CharField(source="incident.uid", allow_null=True)
    problem = serializers.CharField(source="current_problem.uid", allow_null=True)
    on = serializers.BooleanField(source="is_on")
    input = serializers.CharField(source="filled_input", help_text="With its stand-ins filled in.")
    later_turns = serializers.ListField(source="filled_later_turns", child=serializers.CharField())
    raw_input = serializers.CharField(source="input", help_text="With its placeholders. An edit starts from this.")
    raw_later_turns = serializers.ListField(source="later_turns", child=serializers.CharField())
    anchor = serializers.IntegerField(allow_null=True)
    rule = serializers.SerializerMethodField(help_text="A run that breaks it has had the failure again.")
    rule_sentence = serializers.SerializerMethodField()
    redacted = serializers.ListField(child=serializers.CharField(), help_text="The placeholders in what the user says.")
    stand_ins = serializers.DictField(child=serializers.CharField())
    tolerated_rate = serializers.FloatField()

    def get_rule(self, case: Case) -> dict[str, Any] | None:
        return case.stored_rule or None

    def get_rule_sentence(self, case: Case) -> str | None:
        return case.rule.sentence if case.stored_rule else None


class CaseSerializer(Linked, CaseContentSerializer):
    format = serializers.SerializerMethodField()
    fix = serializers.SerializerMethodField(help_text="Its incident's fix that is verified, or was.")
    cannot_run = serializers.CharField(allow_null=True, help_text="Why it must be edited before it can run.")
    failing_since = TestedVersionSerializer(allow_null=True, help_text="The test run in which it began to fail.")
    history = PastResultSerializer(many=True, help_text=f"Its latest {listing.HISTORY} results, newest first.")
    author = serializers.CharField()
    created_at = serializers.DateTimeField()

    def get_format(self, case: Case) -> int:
        return FORMAT

    def get_fix(self, case: Case) -> str | None:
        return fix.uid if (fix := listing.guarded_fix(case)) else None


class FiredCountSerializer(serializers.Serializer[Any]):
    runs = serializers.IntegerField()
    applies_to = serializers.IntegerField(help_text="The runs that have what the rule is about.")
    fired = serializers.IntegerField()


class BreachSerializer(serializers.Serializer[Any]):
    position = serializers.IntegerField()
    reason = serializers.CharField(source="how")


class FiredRunSerializer(serializers.Serializer[Any]):
    url = serializers.SerializerMethodField()
    title = serializers.CharField()
    outcome = serializers.CharField()
    position = serializers.IntegerField()
    reason = serializers.CharField()

    @extend_schema_field(str)
    def get_url(self, example: Example) -> str:
        return absolute_url(self.context["request"], example.url)


class CaseTrialSerializer(serializers.Serializer[Any]):
    summary = serializers.CharField()
    sound = serializers.BooleanField(source="is_sound", help_text="It fires on its own run, and not on passed ones.")
    own = BreachSerializer(allow_null=True, help_text="Where it fires in the case's own incident.")
    failed = FiredCountSerializer(help_text="The incident, and the latest others of its problem.")
    passed = FiredCountSerializer()
    like = FiredCountSerializer(help_text="Those of the passed runs whose task is like the case's.")
    examples = FiredRunSerializer(many=True)


class ProposedRuleSerializer(serializers.Serializer[Any]):
    rule = serializers.SerializerMethodField()
    rule_sentence = serializers.CharField(source="rule.sentence")
    reason = serializers.CharField()
    trial = CaseTrialSerializer(source="evidence")

    def get_rule(self, proposal: Proposal) -> dict[str, Any]:
        return proposal.rule.model_dump(mode="json")


class CasePreviewSerializer(serializers.Serializer[Any]):
    case = CaseContentSerializer()
    reason = serializers.CharField(allow_null=True, help_text="Why its rule is proposed.")
    trial = CaseTrialSerializer(source="evidence", allow_null=True)
    objection = serializers.CharField(allow_null=True, help_text="Why saving it needs `force`.")
    warnings = serializers.ListField(child=serializers.CharField())
    candidates = ProposedRuleSerializer(source="proposals", many=True, help_text="The best first.")
    existing = Linked(many=True, help_text="The cases that the incident or problem has already.")


class TestRunSerializer(TestedVersionSerializer):
    project = serializers.CharField()
    author = serializers.CharField()
    status = serializers.ChoiceField(CaseStatus.choices, help_text="The worst of its results.")
    counts = serializers.DictField(child=serializers.IntegerField())


class DetailedTestRunSerializer(TestRunSerializer):
    results = serializers.SerializerMethodField(help_text="The worst first.")

    @extend_schema_field(CaseResultSerializer(many=True))
    def get_results(self, test_run: TestRun) -> object:
        return CaseResultSerializer(listing.results_of(test_run), many=True).data


class PostedTestRunSerializer(DetailedTestRunSerializer):
    unknown_cases = serializers.SerializerMethodField(help_text="The project has no such cases, so they are left out.")

    def get_unknown_cases(self, test_run: TestRun) -> list[str]:
        return list(self.context["unknown_cases"])


class CaseEndpoint(Endpoint):
    def own_case(self, uid: str) -> Case:
        return get_object_or_404(listing.cases(self.actor.team), uid=uid)

    def own_problem(self, uid: str) -> Problem:
        if problem := self.actor.team.problems.find(uid):
            return problem
        raise Http404

    def source(self, new: NewCase) -> Incident | Problem:
        return self.incident(new.incident) if new.incident is not None else self.own_problem(new.problem or "")


class Cases(CaseEndpoint):
    @operation(CaseSerializer, many=True, query=CaseFilter, operation_id="cases_list")
    def get(self) -> object:
        """The regression cases of a project, an incident or a problem, newest first."""
        asked, rows = self.query(CaseFilter), listing.cases(self.actor.team)
        if asked.incident:
            rows = rows.filter(incident=self.incident(asked.incident))
        if asked.problem:
            rows = rows.of_problem(self.own_problem(asked.problem))
        if asked.project or not (asked.incident or asked.problem):
            rows = rows.filter(project=self.own_project(asked.project))
        return self.page(rows)

    @operation(CaseSerializer, request=NewCase, responses={201: CaseSerializer, 200: CaseSerializer})
    def post(self) -> object:
        """Turn an incident or a problem into a case. If it has one already, that comes back with 200."""
        new = self.body(NewCase)
        case, is_new = cases.create_case(self.actor, self.source(new), new)
        shown = CaseSerializer(self.own_case(case.uid), context={"request": self.request})
        return Response(shown.data, 201 if is_new else 200)


class CasePreview(CaseEndpoint):
    @operation(CasePreviewSerializer, request=NewCase, operation_id="cases_preview")
    def post(self) -> object:
        """What `POST cases` would save, and on which runs its check fires. Nothing is stored."""
        new = self.body(NewCase)
        return cases.draft_case(self.actor, self.source(new), new)


class CaseExport(Endpoint):
    @extend_schema(
        parameters=query_parameters(ExportQuery), responses={(200, "application/x-ndjson"): OpenApiTypes.STR}
    )
    def get(self, request: Request) -> HttpResponse:
        """The cases that are on, as JSON Lines that Inspect's `json_dataset` loads."""
        asked = self.query(ExportQuery)
        samples = inspect_samples.samples(self.own_project(asked.project), partial(absolute_url, request))
        if asked.form == "json":
            return Response({"results": samples})
        return HttpResponse(inspect_samples.as_lines(samples), "application/x-ndjson")


class OneCase(CaseEndpoint):
    @operation(CaseSerializer)
    def get(self, id: str) -> object:
        """A case, with its latest results."""
        return self.own_case(id)

    @operation(CaseSerializer, request=CaseChange)
    def patch(self, id: str) -> object:
        """Edit a case, or turn it on or off."""
        cases.change_case(self.actor, self.own_case(id), self.body(CaseChange))
        return self.own_case(id)

    @operation(None, 204)
    def delete(self, id: str) -> None:
        """Delete a case. Test runs keep its results."""
        cases.delete_case(self.actor, self.own_case(id))


class ChangePreview(CaseEndpoint):
    @operation(CasePreviewSerializer, request=CaseFields, operation_id="cases_preview_change")
    def post(self, id: str) -> object:
        """What an edit would save, and on which runs the check would then fire. Nothing is stored."""
        return cases.draft_change(self.actor, self.own_case(id), self.body(CaseFields))


class CaseTrial(CaseEndpoint):
    @operation(CaseTrialSerializer)
    def get(self, id: str) -> object:
        """On which failed and passed runs a case's check fires today."""
        if evidence := drafting.evidence_of(self.own_case(id)):
            return evidence
        raise Gone("The case's incident has gone, so there is no failed run to try its check on.")


class CaseResults(CaseEndpoint):
    @operation(PastResultSerializer, many=True)
    def get(self, id: str) -> object:
        """A case's results, newest first."""
        return self.page(Result.objects.filter(case=self.own_case(id)).select_related("test_run"))


class TestRuns(Endpoint):
    @operation(TestRunSerializer, many=True, query=InProject, operation_id="test_runs_list")
    def get(self) -> object:
        """A project's test runs, newest first."""
        project = self.own_project(self.query(InProject).project)
        return self.page(listing.test_runs(self.actor.team).filter(project=project))

    @operation(
        PostedTestRunSerializer,
        201,
        request=NewTestRun,
        parameters=[OpenApiParameter("Idempotency-Key", str, OpenApiParameter.HEADER, description=KEY)],
    )
    def post(self) -> object:
        """Record what came of this project's cases. No rate of production counts it."""
        new = self.body(NewTestRun)
        draft = TestRunDraft(**new.model_dump(exclude={"idempotency_key"}))
        key = new.idempotency_key or self.request.headers.get("Idempotency-Key")
        recorded = add_test_run(self.actor, self.project, draft, key)
        context = {"request": self.request, "unknown_cases": recorded.unknown_cases}
        return Response(PostedTestRunSerializer(recorded.test_run, context=context).data, 201)


class OneTestRun(Endpoint):
    @operation(DetailedTestRunSerializer)
    def get(self, id: str) -> object:
        """A test run, with the result of each case."""
        return get_object_or_404(listing.test_runs(self.actor.team), uid=id)
