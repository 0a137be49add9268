from typing import Any

from django.shortcuts import get_object_or_404
from pydantic import Field
from rest_framework import serializers

from apps.api.base import Endpoint, operation
from apps.api.endpoints.uploads import FILES, Wait, read_runs
from apps.branches import comparison
from apps.branches.drafts import TrialPlace
from apps.branches.models import Branch
from apps.core import waiting
from apps.core.addresses import absolute_url
from apps.diagnosis.alignment import Difference
from apps.fixes.models import Experiment
from apps.incidents.drafts import Strict
from apps.jobs.models import Status
from apps.usecases.branches import delete_branch, keep_trial


class BranchFilter(Strict):
    incident: str | None = Field(None, description="Only those of this incident.")
    fix: str | None = None
    experiment: str | None = None


class BranchSerializer(serializers.ModelSerializer[Branch]):
    id = serializers.CharField(source="uid")
    url = serializers.SerializerMethodField(help_text="The page that compares it with its incident.")
    incident = serializers.CharField(source="incident.uid")
    fix = serializers.CharField(source="experiment.fix.uid")
    experiment = serializers.CharField(source="experiment.uid")
    failure_recurred = serializers.BooleanField(source="trial.failure_recurred", allow_null=True)
    task_passed = serializers.BooleanField(source="trial.task_passed", allow_null=True)

    class Meta:
        model = Branch
        fields = [
            *("id", "url", "status", "incident", "fix", "experiment", "arm", "index"),
            *("failure_recurred", "task_passed", "step_count", "author", "created_at"),
        ]

    def get_url(self, branch: Branch) -> str:
        return absolute_url(self.context["request"], branch.get_absolute_url())


class BranchBundleSerializer(serializers.Serializer[Any]):
    trajectory = serializers.DictField()


class AlignedCallSerializer(serializers.Serializer[Any]):
    position = serializers.IntegerField()
    tool = serializers.CharField()
    failed = serializers.BooleanField()


class AlignedRowSerializer(serializers.Serializer[Any]):
    incident = AlignedCallSerializer(source="left.call", allow_null=True)
    branch = AlignedCallSerializer(source="right.call", allow_null=True)
    difference = serializers.ChoiceField(
        list(Difference), allow_null=True, help_text="Of the incident: only it makes an `extra` call."
    )
    arguments = serializers.ListField(child=serializers.CharField(), help_text="The names of those that differ.")


class BranchComparisonSerializer(serializers.Serializer[Any]):
    branch = BranchSerializer()
    sentence = serializers.CharField()
    first_difference = serializers.IntegerField(allow_null=True, help_text="A step. Null if they take the same.")
    differences = serializers.DictField(child=serializers.IntegerField(), help_text="How many calls, by kind.")
    calls = AlignedRowSerializer(many=True, help_text="The tool calls of both, lined up.")


class BranchEndpoint(Endpoint):
    def branch(self, uid: str) -> Branch:
        return get_object_or_404(Branch.objects.listed_for(self.actor.team), uid=uid)


class Branches(BranchEndpoint):
    @operation(BranchSerializer, many=True, query=BranchFilter, operation_id="branches_list")
    def get(self) -> object:
        """The traces of trials that your team has kept, newest first."""
        asked = self.query(BranchFilter)
        wanted = {"__fix__incident": asked.incident, "__fix": asked.fix, "": asked.experiment}
        only = {f"experiment{path}__uid": uid for path, uid in wanted.items() if uid}
        return self.page(Branch.objects.listed_for(self.actor.team).filter(**only))


class ExperimentBranches(Endpoint):
    @operation(BranchSerializer, 202, query=TrialPlace, request=FILES)
    def post(self, id: str) -> object:
        """Keep one trial's trace, in any format that the hub reads. It is redacted, and only your team sees it."""
        experiment = get_object_or_404(Experiment.objects.visible_to(self.actor.team), uid=id)
        place = self.query(TrialPlace)
        return keep_trial(self.actor, experiment, place, read_runs(self.request._request, keep_passed=True))


class OneBranch(BranchEndpoint):
    @operation(BranchSerializer, query=Wait)
    def get(self, id: str) -> object:
        """Follow a kept trace until it is `ready`, or has `failed` to be redacted."""
        queued = Branch.objects.filter(pk=self.branch(id).pk, status=Status.QUEUED)
        waiting.wait_until(lambda: not queued.exists(), self.query(Wait).wait)
        return self.branch(id)

    @operation(None, 204)
    def delete(self, id: str) -> None:
        """Delete the trace. Its trial still counts."""
        delete_branch(self.actor, self.branch(id))


class BranchBundle(BranchEndpoint):
    @operation(BranchBundleSerializer)
    def get(self, id: str) -> object:
        """The redacted steps."""
        return {"trajectory": comparison.steps_of(self.branch(id)).model_dump(mode="json", exclude_none=True)}


class BranchComparison(BranchEndpoint):
    @operation(BranchComparisonSerializer)
    def get(self, id: str) -> object:
        """Where the trial parts from its incident, and their tool calls side by side."""
        return comparison.compare(self.branch(id))
