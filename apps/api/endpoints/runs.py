from types import SimpleNamespace
from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.response import Response

from apps.api.base import Endpoint, NewestFirst, WholeListSerializer, operation
from apps.api.endpoints.incidents import RECORDS, wants_records
from apps.api.endpoints.redaction import HiddenSerializer, found
from apps.api.serializers import ReasonSerializer
from apps.core.addresses import absolute_url
from apps.core.errors import Gone
from apps.ingest import export, export_records
from apps.ingest.bundle import Bundle
from apps.runs import review
from apps.runs.models import Run
from apps.runs.outcomes import Outcome, Source
from apps.runs.overview import RunOverview, overviews
from apps.runs.selection import InProject, RunFilter
from apps.runs.shapes import AddressedFeedback
from apps.usecases import outcomes, redaction
from apps.usecases.run_retention import delete_run


class MarkSerializer(serializers.Serializer[Any]):
    source = serializers.ChoiceField(list(Source))  # type: ignore[assignment]
    outcome = serializers.ChoiceField(list(Outcome))
    by = serializers.CharField()
    at = serializers.DateTimeField()
    reason = serializers.CharField(allow_null=True)
    position = serializers.IntegerField(allow_null=True)


class RunSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="run.uid")
    url = serializers.SerializerMethodField()
    project = serializers.CharField(source="run.project")
    trace_id = serializers.CharField(source="remarks.trace_id", allow_null=True)
    title = serializers.CharField(allow_null=True)
    happened_at = serializers.DateTimeField(source="run.happened_at")
    created_at = serializers.DateTimeField(source="run.created_at")
    duration_ms = serializers.FloatField(source="run.duration_ms", allow_null=True)
    step_count = serializers.IntegerField(source="run.step_count")
    has_steps = serializers.BooleanField(help_text="False once they have gone, or if they were never kept.")
    input_tokens = serializers.IntegerField(source="run.input_tokens", allow_null=True)
    output_tokens = serializers.IntegerField(source="run.output_tokens", allow_null=True)
    cost = serializers.FloatField(source="run.cost", allow_null=True, help_text="In US dollars.")
    tags = serializers.DictField(child=serializers.CharField())
    outcome = serializers.ChoiceField(list(Outcome), source="run.outcome")
    outcomes = MarkSerializer(source="marks", many=True, help_text="Each source's word. The first decides.")
    expected = serializers.JSONField(source="remarks.expected", allow_null=True)
    probability = serializers.FloatField(allow_null=True, help_text="Of failure, if it came without an outcome.")
    reasons = ReasonSerializer(source="remarks.suspicions", many=True, help_text="For that probability.")
    incident = serializers.CharField(allow_null=True)
    problem = serializers.CharField(allow_null=True)
    withdrawn_from = serializers.CharField(allow_null=True, help_text="The incident that it was once filed as.")

    @extend_schema_field(str)
    def get_url(self, seen: RunOverview) -> str:
        return absolute_url(self.context["request"], seen.run.get_absolute_url())


class JudgedSerializer(serializers.Serializer[Any]):
    status = serializers.ChoiceField(["applied", "waiting"], help_text="It waits if its run has not arrived yet.")
    run = RunSerializer(allow_null=True)


class ToReviewSerializer(serializers.Serializer[Any]):
    run = RunSerializer()
    at_random = serializers.BooleanField()


class EstimateSerializer(serializers.Serializer[Any]):
    reviewed = serializers.IntegerField(help_text="Of the runs that were drawn at random.")
    failed = serializers.IntegerField()
    rate = serializers.FloatField(help_text="The project's, if its unknown runs fail as often as those did.")
    interval = serializers.ListField(child=serializers.FloatField())


class ReviewSerializer(WholeListSerializer):
    results = ToReviewSerializer(many=True)
    estimate = EstimateSerializer(allow_null=True)


class LatestFirst(NewestFirst):
    ordering = ("-happened_at", "-id")  # type: ignore[assignment]


class RunEndpoint(Endpoint):
    def run(self, uid: str) -> Run:
        return get_object_or_404(Run.objects.select_related("project__team"), team=self.actor.team, uid=uid)


class Runs(Endpoint):
    pagination_class = LatestFirst

    @operation(RunSerializer, many=True, query=RunFilter, operation_id="runs_list")
    def get(self) -> object:
        """A project's runs, whatever came of them, the latest first. No other team ever sees them."""
        asked = self.query(RunFilter)
        return overviews(self.page(asked.runs(self.own_project(asked.project))))


class OneRun(RunEndpoint):
    @operation(RunSerializer)
    def get(self, id: str) -> object:
        """A run, with every word on its outcome."""
        return overviews([self.run(id)])[0]

    @operation(None, 204)
    def delete(self, id: str) -> None:
        """Delete a run and take it out of the rates. An incident that has no other run goes with it."""
        delete_run(self.actor, self.run(id))


class RunBundle(RunEndpoint):
    @operation(Bundle, parameters=[RECORDS])
    def get(self, id: str) -> object:
        """The redacted steps, with the outcome and the tags, as any hub takes them back. 410 once they have gone."""
        if bundle := export.run_bundle(run := self.run(id)):
            return Response(
                bundle | ({"hub_records": export_records.of_run(run)} if wants_records(self.request) else {})
            )
        raise Gone("This run's steps are not kept; only its counts are.")


class HideInRun(RunEndpoint):
    @operation(HiddenSerializer, request=redaction.Hide)
    def post(self, id: str) -> object:
        """Hide text that slipped through, in the run's steps, tags and reasons, and in its incident."""
        return found(redaction.hide_text_in_run(self.actor, self.run(id), self.body(redaction.Hide)))


class Outcomes(RunEndpoint):
    @operation(JudgedSerializer, request=AddressedFeedback)
    def post(self) -> object:
        """Say what came of a run, before or after it arrives. Failed files it as an incident; passed withdraws it."""
        given = self.body(AddressedFeedback)
        word = outcomes.word_of(given)
        if given.trace_id:
            run = outcomes.judge_trace(self.actor, self.project, given.trace_id, word)
        else:
            run = outcomes.judge_run(self.actor, self.run(given.run or ""), word)
        return {"status": "applied" if run else "waiting", "run": run and overviews([run])[0]}


class Review(Endpoint):
    @operation(ReviewSerializer, query=InProject)
    def get(self) -> object:
        """The unknown runs to look at next: the likeliest failures, and a few drawn at random."""
        project = self.own_project(self.query(InProject).project)
        entries = review.queue(project)
        runs = project.runs.filter(pk__in=[entry.run_id for entry in entries])
        seen = {each.run.pk: each for each in overviews(list(runs))}
        results = [SimpleNamespace(run=seen[pk], at_random=at_random) for pk, at_random in entries if pk in seen]
        return {"results": results, "estimate": review.estimate(project)}
