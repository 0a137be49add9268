from typing import Any

from django.shortcuts import get_object_or_404
from rest_framework import serializers

from apps.api.base import Endpoint, operation
from apps.api.endpoints.uploads import Wait
from apps.core import waiting
from apps.evaluation import report
from apps.evaluation.models import Case, Evaluation, Lessons, Trial
from apps.evaluation.planning import Options
from apps.usecases import evaluations


def interval() -> serializers.ListField:
    return serializers.ListField(child=serializers.FloatField(), help_text="95%.")


class EvaluationPlanSerializer(serializers.Serializer[Any]):
    cases = serializers.IntegerField(source="case_count")
    confirmed = serializers.IntegerField(help_text="The incidents that the cases are drawn from.")
    verified = serializers.IntegerField(help_text="Cases whose diagnosis an intervention has verified.")
    model = serializers.CharField()
    calls = serializers.IntegerField(help_text="This, `tokens` and `cost` are estimates.")
    tokens = serializers.IntegerField()
    cost = serializers.FloatField(allow_null=True, help_text="In US dollars, where the price is known.")
    max_tokens = serializers.IntegerField()
    tokens_left = serializers.IntegerField(help_text="In the team's budget for this month. 0 if no LLM is asked.")
    fits_budget = serializers.BooleanField()
    sentences = serializers.ListField(child=serializers.CharField(), help_text="The same, for a person.")


class AccuracySerializer(serializers.Serializer[Any]):
    right = serializers.IntegerField()
    cases = serializers.IntegerField()
    share = serializers.FloatField()
    interval = interval()


class AccuracyRowSerializer(serializers.Serializer[Any]):
    name = serializers.ChoiceField(list(report.TITLES))
    title = serializers.CharField()
    step = AccuracySerializer()
    near = serializers.FloatField(help_text="The share that is within one step.")
    agent = serializers.FloatField(help_text="The share with the right agent.")
    failed = serializers.IntegerField(allow_null=True, help_text="Diagnoses with no answer, which count as wrong.")
    lessons = serializers.FloatField(allow_null=True, help_text="This, `tokens` and `cost` are means for a case.")
    tokens = serializers.FloatField(allow_null=True)
    cost = serializers.FloatField(allow_null=True)


class PairedDifferenceSerializer(serializers.Serializer[Any]):
    first = serializers.CharField()
    second = serializers.CharField()
    title = serializers.CharField()
    won = serializers.IntegerField(help_text="Cases that only the first got right.")
    lost = serializers.IntegerField()
    difference = serializers.FloatField()
    interval = interval()
    verdict = serializers.CharField(help_text="better, worse or unclear")


class AgreementAccuracySerializer(serializers.Serializer[Any]):
    lessons = serializers.CharField()
    title = serializers.CharField()
    agreeing = AccuracySerializer(allow_null=True, help_text="Where the model names the locator's first suspect.")
    differing = AccuracySerializer(allow_null=True, help_text="The model's, where it names another step.")


class FiguresSerializer(serializers.Serializer[Any]):
    cases = serializers.IntegerField()
    rows = AccuracyRowSerializer(many=True)
    comparisons = PairedDifferenceSerializer(many=True)
    agreement = AgreementAccuracySerializer(many=True)


class EvaluationProgressSerializer(serializers.Serializer[Any]):
    stage = serializers.CharField(help_text="`preparing` counts cases, and `asking` the model's diagnoses.")
    done = serializers.IntegerField()
    total = serializers.IntegerField()
    sentence = serializers.CharField()


class EvaluationFailureSerializer(serializers.Serializer[Any]):
    error = serializers.CharField()
    diagnoses = serializers.IntegerField()


class EvaluationSerializer(serializers.ModelSerializer[Any]):
    id = serializers.CharField(source="uid")
    project = serializers.CharField(allow_null=True)
    status = serializers.CharField(help_text="running, stopped or ready")
    lessons = serializers.ListField(child=serializers.ChoiceField(Lessons.values))
    leave_out = serializers.CharField()

    class Meta:
        model = Evaluation
        asked = ["method", "model", "project", "leave_out", "lessons", "suspects", "runs", "max_tokens"]
        spent = ["estimated_tokens", "calls", "tokens", "cost"]
        fields = ["id", "status", "message", "author", "created_at", *asked, *spent]


class EvaluationReportSerializer(EvaluationSerializer):
    progress = EvaluationProgressSerializer()
    can_resume = serializers.BooleanField()
    overall = FiguresSerializer(allow_null=True, help_text="Of the cases that are finished.")
    verified = FiguresSerializer(allow_null=True, help_text="Of those whose diagnosis an intervention has verified.")
    failures = EvaluationFailureSerializer(many=True)
    notes = serializers.ListField(child=serializers.CharField())

    class Meta(EvaluationSerializer.Meta):
        added = ["progress", "can_resume", "overall", "verified", "failures", "notes"]
        fields = [*EvaluationSerializer.Meta.fields, *added]


class EvaluationTrialSerializer(serializers.ModelSerializer[Trial]):
    lessons = serializers.CharField()

    class Meta:
        model = Trial
        fields = ["lessons", "lesson_count", "error", "calls", "tokens", "cost"]


class EvaluationCaseSerializer(serializers.ModelSerializer[Case]):
    incident = serializers.CharField(source="incident.uid")
    verified = serializers.BooleanField(source="is_verified")
    answers = serializers.SerializerMethodField(help_text="The step that each row of the report names.")
    trials = EvaluationTrialSerializer(many=True)

    class Meta:
        model = Case
        fields = ["incident", "position", "verified", "duplicates", "answers", "trials"]

    def get_answers(self, case: Case) -> dict[str, int | None]:
        return report.answers_of(case)


class EvaluationEndpoint(Endpoint):
    def evaluation(self, uid: str) -> Evaluation:
        return get_object_or_404(self.actor.team.evaluations, uid=uid)


class Evaluations(Endpoint):
    @operation(EvaluationSerializer, many=True)
    def get(self) -> object:
        """Your team's evaluations, newest first."""
        return self.page(self.actor.team.evaluations.select_related("project__team"))

    @operation(EvaluationReportSerializer, 202, request=Options)
    def post(self) -> object:
        """Measure a method on your team's confirmed incidents. `POST evaluations/plan` gives the cost first."""
        return report.of_evaluation(evaluations.start_evaluation(self.actor, self.body(Options)))


class EvaluationPlan(Endpoint):
    writes = False

    @operation(EvaluationPlanSerializer, request=Options)
    def post(self) -> object:
        """What an evaluation would judge and cost. It starts nothing."""
        return evaluations.plan_evaluation(self.actor, self.body(Options))


class OneEvaluation(EvaluationEndpoint):
    @operation(EvaluationReportSerializer, query=Wait)
    def get(self, id: str) -> object:
        """Its progress, and its figures so far. Follow it until it is `ready` or `stopped`."""
        running = self.actor.team.evaluations.filter(uid=id, status=Evaluation.Status.RUNNING)
        waiting.wait_until(lambda: not running.exists(), self.query(Wait).wait)
        return report.of_evaluation(self.evaluation(id))

    @operation(None, 204)
    def delete(self, id: str) -> None:
        """Delete it, even while it runs."""
        evaluations.delete_evaluation(self.actor, self.evaluation(id))


class EvaluationCases(EvaluationEndpoint):
    @operation(EvaluationCaseSerializer, many=True)
    def get(self, id: str) -> object:
        """The finished cases, each with its confirmed step and every answer."""
        return self.page(report.finished_cases(self.evaluation(id)).select_related("incident"))


class EvaluationStop(EvaluationEndpoint):
    @operation(EvaluationReportSerializer, request=None)
    def post(self, id: str) -> object:
        """Stop it. What is finished is kept."""
        return report.of_evaluation(evaluations.stop_evaluation(self.actor, self.evaluation(id)))


class EvaluationResume(EvaluationEndpoint):
    @operation(EvaluationReportSerializer, 202, request=evaluations.Resumption)
    def post(self, id: str) -> object:
        """Go on with it, and ask again where the model sent no reply."""
        found = self.evaluation(id)
        return report.of_evaluation(evaluations.resume_evaluation(self.actor, found, self.body(evaluations.Resumption)))
