from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from pydantic import Field
from rest_framework import serializers

from apps.api.base import Endpoint, WholeListSerializer, operation
from apps.api.endpoints.uploads import Wait
from apps.api.serializers import FixSerializer
from apps.core import waiting
from apps.fixes.drafts import Strategy
from apps.incidents.drafts import Strict
from apps.incidents.models import Incident
from apps.jobs.models import UNFINISHED
from apps.recovery import comparison
from apps.recovery.manual import Rule, manual_of
from apps.recovery.models import Recovery
from apps.runs.selection import InProject
from apps.usecases.recoveries import start_recovery


class RecoveryRequest(Strict):
    strategy: Strategy = Strategy.DIAGNOSIS
    rerun: str | None = Field(None, description="The id of a kept trial in which an earlier fix failed, to learn from.")


class StrategiesQuery(InProject):
    incident: str | None = Field(None, description="Only this one, in place of a project.")


class RecoveryUsageSerializer(serializers.ModelSerializer[Recovery]):
    class Meta:
        model = Recovery
        fields = ["model", "calls", "prompt_tokens", "completion_tokens", "cost"]


class RecoverySerializer(serializers.ModelSerializer[Recovery]):
    id = serializers.CharField(source="uid")
    incident = serializers.CharField(source="incident.uid")
    fix = FixSerializer(allow_null=True, help_text="Once it is `ready`.")
    usage = RecoveryUsageSerializer(source="*")

    class Meta:
        model = Recovery
        fields = ["id", "incident", "strategy", "status", "error", "fix", "usage", "created_at"]


class ManualRuleSerializer(serializers.Serializer[Any]):
    text = serializers.CharField()
    problem = serializers.CharField(source="problem.uid", allow_null=True)
    fixes = serializers.SerializerMethodField()
    incidents = serializers.SerializerMethodField()

    def get_fixes(self, rule: Rule) -> list[str]:
        return [fix.uid for fix in rule.fixes]

    def get_incidents(self, rule: Rule) -> list[str]:
        return [incident.uid for incident in rule.incidents]


class ManualSerializer(serializers.Serializer[Any]):
    project = serializers.CharField()
    rules = ManualRuleSerializer(many=True, help_text="The most often verified first.")
    markdown = serializers.CharField(help_text="The same, for an agent's prompt.")


class PairingSerializer(serializers.Serializer[Any]):
    better = serializers.IntegerField(help_text="Incidents on which it cut the failure's rate by more.")
    worse = serializers.IntegerField()
    same = serializers.IntegerField()
    p_value = serializers.FloatField(help_text="Of the two-sided sign test.")


class StrategyRowSerializer(serializers.Serializer[Any]):
    strategy = serializers.CharField(allow_null=True, help_text="Null for all other fixes.")
    fixes = serializers.IntegerField()
    tested = serializers.IntegerField(help_text="Incidents on which such a fix has trials in both arms.")
    verified = serializers.IntegerField(help_text="Of those, the ones on which such a fix is verified.")
    harmful = serializers.IntegerField()
    verified_interval = serializers.ListField(child=serializers.FloatField(), allow_null=True, help_text="95%.")
    control_rate = serializers.FloatField(allow_null=True, help_text="How often the failure came back unchanged.")
    treatment_rate = serializers.FloatField(allow_null=True)
    against_diagnosis = PairingSerializer(allow_null=True, help_text="On the incidents where both were tested.")
    tokens = serializers.IntegerField(help_text="To write the fixes, without the diagnoses that they rest on.")
    cost = serializers.FloatField(allow_null=True)


class StrategiesSerializer(WholeListSerializer):
    results = StrategyRowSerializer(many=True)


class RecoveryEndpoint(Endpoint):
    def recoveries(self) -> QuerySet[Recovery]:
        ours = Recovery.objects.filter(team=self.actor.team, incident__in=Incident.objects.visible_to(self.actor.team))
        return ours.select_related("incident", "fix__incident", "fix__team").defer("sealed")


class Recoveries(RecoveryEndpoint):
    @operation(RecoverySerializer, many=True)
    def get(self, id: str) -> object:
        """The fixes that your team has asked the hub to write for an incident, newest first."""
        return self.page(self.recoveries().filter(incident=self.incident(id)))

    @operation(RecoverySerializer, 202, request=RecoveryRequest)
    def post(self, id: str) -> object:
        """Have the hub's LLM write a directive for a rerun, as a fix."""
        incident, asked = self.incident(id), self.body(RecoveryRequest)
        return start_recovery(self.actor, incident, asked.strategy, asked.rerun)


class OneRecovery(RecoveryEndpoint):
    @operation(RecoverySerializer, query=Wait)
    def get(self, id: str) -> object:
        """Follow one until it is `ready` or `failed`."""
        asked_for = self.recoveries().filter(uid=id)
        waiting.wait_until(lambda: not asked_for.filter(status__in=UNFINISHED).exists(), self.query(Wait).wait)
        return get_object_or_404(asked_for)


class Strategies(Endpoint):
    @operation(StrategiesSerializer, query=StrategiesQuery)
    def get(self) -> object:
        """How each strategy's fixes did in your team's experiments."""
        asked = self.query(StrategiesQuery)
        chosen = (
            {"pk": self.incident(asked.incident).pk} if asked.incident else {"project": self.own_project(asked.project)}
        )
        return {"results": comparison.compare(self.actor.team, Incident.objects.filter(**chosen))}


class OwnManual(Endpoint):
    @operation(ManualSerializer, query=InProject)
    def get(self) -> object:
        """The rules of a project's verified fixes."""
        return manual_of(self.own_project(self.query(InProject).project))
