from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from apps.api.base import Endpoint, WholeListSerializer, operation
from apps.core.addresses import absolute_url
from apps.detection import past_runs, rubrics
from apps.detection.models import Check
from apps.runs.outcomes import Outcome
from apps.runs.selection import InProject
from apps.usecases import checks
from apps.usecases.rubrics import RubricChange, change_rubric


class CheckSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="uid")
    project = serializers.CharField()
    sentence = serializers.CharField(source="rule.sentence")
    rule = serializers.DictField(source="stored_rule")
    on = serializers.BooleanField(source="is_on")
    text_was_hidden = serializers.BooleanField(help_text="Since it was written, so it is off until it is edited.")
    created_at = serializers.DateTimeField()


class TriedRunSerializer(serializers.Serializer[Any]):
    run = serializers.CharField(source="run.uid")
    url = serializers.SerializerMethodField()
    title = serializers.CharField()
    outcome = serializers.ChoiceField(list(Outcome))
    position = serializers.IntegerField()
    reason = serializers.CharField()

    @extend_schema_field(str)
    def get_url(self, example: past_runs.Example) -> str:
        return absolute_url(self.context["request"], example.run.get_absolute_url())


class TriedShareSerializer(serializers.Serializer[Any]):
    runs = serializers.IntegerField()
    would_fail = serializers.IntegerField()


class CheckTrialSerializer(TriedShareSerializer):
    sentence = serializers.CharField(source="rule.sentence")
    summary = serializers.CharField()
    applies_to = serializers.IntegerField(help_text="The runs that have what the rule is about.")
    by_outcome = serializers.DictField(
        child=TriedShareSerializer(), help_text="As a person, an evaluator or the file gave it."
    )
    examples = TriedRunSerializer(many=True, help_text="Of the runs that it would fail.")


class ToolSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    arguments = serializers.ListField(child=serializers.CharField(), help_text="Its fields, as a check names them.")
    result = serializers.ListField(child=serializers.CharField())


class ToolsSerializer(WholeListSerializer):
    results = ToolSerializer(many=True)


class JudgementSerializer(serializers.Serializer[Any]):
    run = serializers.CharField(source="seen.run.uid")
    title = serializers.CharField(source="seen.title", allow_null=True)
    outcome = serializers.CharField(help_text="`passed`, `failed` or `cannot_tell`.")
    position = serializers.IntegerField(allow_null=True)
    reason = serializers.CharField(allow_null=True, help_text="While it is the run's word from an evaluator.")
    at = serializers.DateTimeField()


class RubricSerializer(serializers.Serializer[Any]):
    text = serializers.CharField(source="rubric.text")
    share = serializers.FloatField(source="rubric.share")
    on = serializers.BooleanField(source="rubric.is_on")
    needs = serializers.CharField(allow_null=True, help_text="What keeps any rubric from working in this project.")
    error = serializers.SerializerMethodField(help_text="Why the latest call of the model failed, if it did.")
    error_at = serializers.DateTimeField(source="rubric.error_at", allow_null=True)
    paused_until = serializers.SerializerMethodField()
    counts = serializers.DictField(
        child=serializers.IntegerField(), help_text=f"Of the runs drawn in the last {rubrics.KEPT_DAYS} days."
    )
    latest = JudgementSerializer(many=True)

    def get_error(self, standing: rubrics.Standing) -> str | None:
        return standing.rubric.error or None

    @extend_schema_field(serializers.DateTimeField(allow_null=True))
    def get_paused_until(self, standing: rubrics.Standing) -> object:
        return standing.rubric.paused_until if standing.rubric.is_paused else None


class CheckEndpoint(Endpoint):
    def own_check(self, uid: str) -> Check:
        return get_object_or_404(Check.objects.select_related("project__team"), project__team=self.actor.team, uid=uid)


class Checks(Endpoint):
    @operation(CheckSerializer, many=True, query=InProject, operation_id="checks_list")
    def get(self) -> object:
        """A project's checks, newest first."""
        return self.page(self.own_project(self.query(InProject).project).checks.all())

    @operation(CheckSerializer, 201, request=checks.NewCheck)
    def post(self) -> object:
        """Add a check. From now on, a run that comes with no outcome and breaks it has failed."""
        return checks.create_check(self.actor, self.project, self.body(checks.NewCheck))


class OneCheck(CheckEndpoint):
    @operation(CheckSerializer)
    def get(self, id: str) -> object:
        """A check."""
        return self.own_check(id)

    @operation(CheckSerializer, request=checks.CheckChange)
    def patch(self, id: str) -> object:
        """Edit a check, or turn it on or off."""
        return checks.change_check(self.actor, self.own_check(id), self.body(checks.CheckChange))

    @operation(None, 204)
    def delete(self, id: str) -> None:
        """Delete a check. The runs that broke it keep their outcome."""
        checks.delete_check(self.actor, self.own_check(id))


class RuleTrial(Endpoint):
    @operation(CheckTrialSerializer, request=checks.CheckDraft)
    def post(self) -> object:
        """Which of the project's latest runs a rule would fail. Nothing is stored or changed."""
        return checks.try_rule(self.actor, self.project, self.body(checks.CheckDraft).rule)


class CheckTrial(CheckEndpoint):
    @operation(CheckTrialSerializer)
    def get(self, id: str) -> object:
        """Which of its project's latest runs a check would fail, whether it is on or off."""
        check = self.own_check(id)
        return past_runs.trial(check.project, check.rule)


class Tools(Endpoint):
    @operation(ToolsSerializer, query=InProject)
    def get(self) -> object:
        """The tools that a project's latest runs called, and their fields."""
        return {"results": past_runs.tools(self.own_project(self.query(InProject).project))}


class OwnRubric(Endpoint):
    @operation(RubricSerializer, query=InProject)
    def get(self) -> object:
        """What the LLM holds a sample of a project's unknown runs to, and how that is going."""
        return rubrics.standing(self.own_project(self.query(InProject).project))

    @operation(RubricSerializer, request=RubricChange)
    def patch(self) -> object:
        """Write this project's rubric, set its share, or turn it on or off."""
        change_rubric(self.actor, self.project, self.body(RubricChange))
        return rubrics.standing(self.project)
