import math
from typing import Any

from django.http import Http404
from django.shortcuts import get_object_or_404
from pydantic import Field
from rest_framework import serializers

from apps.api.base import operation
from apps.api.endpoints.problems import ProblemEndpoint
from apps.api.problem_serializers import ProblemSerializer
from apps.core.addresses import absolute_url
from apps.incidents.drafts import Strict
from apps.shipping.drafts import ShipmentDraft
from apps.shipping.models import Shipment
from apps.shipping.observation import Finding
from apps.shipping.report import Report, report_of
from apps.usecases.problems import resolve_as_offered
from apps.usecases.shipping import ship_fix, unship_fix


class ShipmentFilter(Strict):
    fix: str | None = Field(None, description="Only those of this fix.")
    problem: str | None = None


class RatioField(serializers.FloatField):
    """JSON has no infinity, so null stands for no bound."""

    def to_representation(self, value: float) -> Any:
        return None if math.isinf(value) else value


class ShipmentSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="shipment.uid")
    url = serializers.SerializerMethodField()
    fix = serializers.CharField(source="fix.uid", allow_null=True, help_text="Null if it is deleted or unshared.")
    problem = serializers.CharField(source="problem.uid")
    project = serializers.CharField(source="problem.project")
    release = serializers.CharField(source="shipment.release")
    author = serializers.CharField(source="shipment.author")
    created_at = serializers.DateTimeField(source="shipment.created_at")

    def get_url(self, report: Report) -> str:
        return f"{absolute_url(self.context['request'], report.problem.get_absolute_url())}#production"


class PeriodSerializer(serializers.Serializer[Any]):
    hits = serializers.IntegerField(help_text="Runs with the problem.")
    runs = serializers.IntegerField()
    rate = serializers.FloatField()
    interval = serializers.ListField(child=serializers.FloatField(), help_text="Wilson's, at 95%.")
    releases = serializers.ListField(child=serializers.CharField(), help_text="The oldest first.")
    first_day = serializers.DateField()
    last_day = serializers.DateField()


class ProblemRateSerializer(serializers.Serializer[Any]):
    hits = serializers.IntegerField()
    runs = serializers.IntegerField(source="trials")


class OtherFailuresSerializer(serializers.Serializer[Any]):
    problem = serializers.CharField(source="problem.uid", allow_null=True)
    title = serializers.CharField()
    before = ProblemRateSerializer()
    after = ProblemRateSerializer()
    grew = serializers.BooleanField(help_text="Beyond chance, for the number of problems that were tried.")


class OfferSerializer(serializers.Serializer[Any]):
    is_open = serializers.BooleanField(help_text="`POST shipments/{id}/resolve` takes it.")
    runs_needed = serializers.IntegerField(help_text="Without the problem, in all.")
    false_offer_chance = serializers.FloatField(help_text="If the problem is as common as before.")
    sentence = serializers.CharField()


class ObservationSerializer(serializers.Serializer[Any]):
    finding = serializers.ChoiceField(list(Finding), source="seen.finding")
    sentence = serializers.CharField()
    before = PeriodSerializer(source="seen.before", allow_null=True)
    after = PeriodSerializer(source="seen.after", allow_null=True)
    by_release = PeriodSerializer(source="seen.by_release", many=True, help_text="Since the fix, the oldest first.")
    ratio = RatioField(source="seen.change.ratio", allow_null=True, help_text="The rate after, over that before.")
    ratio_interval = serializers.ListField(source="seen.change.interval", child=RatioField(), allow_null=True)
    notes = serializers.ListField(child=serializers.CharField(), help_text="What was left out, and why.")
    warnings = serializers.ListField(child=serializers.CharField(), help_text="Any of these holds the offer back.")
    others_grew = serializers.BooleanField()
    others_sentence = serializers.CharField(allow_null=True)
    grown = OtherFailuresSerializer(many=True)
    overall = OtherFailuresSerializer(allow_null=True)
    offer = OfferSerializer(allow_null=True, help_text="To resolve the problem.")


class ObservedShipmentSerializer(ShipmentSerializer):
    observation = ObservationSerializer(source="*", help_text="Of production. It is no experiment, and no verdict.")


class ShipmentEndpoint(ProblemEndpoint):
    def shipment(self, uid: str) -> Shipment:
        return get_object_or_404(Shipment.objects.visible_to(self.actor.team), uid=uid)

    def report(self, shipment: Shipment) -> Report:
        if report := report_of(shipment):
            return report
        raise Http404


class Shipments(ShipmentEndpoint):
    @operation(ShipmentSerializer, many=True, query=ShipmentFilter, operation_id="shipments_list")
    def get(self) -> object:
        """The fixes that your team has marked as shipped, newest first."""
        asked, rows = self.query(ShipmentFilter), Shipment.objects.visible_to(self.actor.team)
        rows = rows.filter(fix=self.fix(asked.fix)) if asked.fix else rows
        rows = rows.against(self.successor(asked.problem)) if asked.problem else rows
        return list(filter(None, map(report_of, self.page(rows.select_related("project", "problem")))))


class FixShipments(ShipmentEndpoint):
    @operation(ObservedShipmentSerializer, 201, request=ShipmentDraft)
    def post(self, id: str) -> object:
        """Mark the fix as shipped in a release. Only your team sees that. Posting again corrects the release."""
        fix, draft = self.fix(id), self.body(ShipmentDraft)
        problem = self.problem(draft.problem) if draft.problem else None
        return self.report(ship_fix(self.actor, fix, draft.release, problem))


class OneShipment(ShipmentEndpoint):
    @operation(ObservedShipmentSerializer)
    def get(self, id: str) -> object:
        """The problem's rate before and after the release, and whether anything else has grown."""
        return self.report(self.shipment(id))

    @operation(None, 204)
    def delete(self, id: str) -> None:
        """Take it back. A problem that was resolved stays so."""
        unship_fix(self.actor, self.shipment(id))


class ShipmentResolution(ShipmentEndpoint):
    @operation(ProblemSerializer, request=None)
    def post(self, id: str) -> object:
        """Take the offer: resolve the problem in the release, by the fix. It is refused unless the offer is open."""
        report = self.report(self.shipment(id))
        resolve_as_offered(self.actor, report)
        return self.summaries(report.problem.uid)[0]
