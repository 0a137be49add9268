from typing import Any

from django.shortcuts import get_object_or_404
from pydantic import Field
from rest_framework import serializers

from apps.api.base import Endpoint, WholeListSerializer, operation
from apps.core import replicas
from apps.runs import rates, tags
from apps.runs.models import Tally
from apps.runs.selection import Selection


class RateQuery(Selection):
    by: tags.GroupedBy = Field("release", description="The name of a tag, or `day` or `hour`.")


class ComparisonQuery(Selection):
    by: tags.GroupedBy = Field("release", description="The name of a tag.")
    baseline: str = Field(description="One of its values.")
    candidate: str


class RateSerializer(serializers.Serializer[Any]):
    value = serializers.CharField(allow_null=True, help_text="Null for the runs that lack the tag.")
    runs = serializers.IntegerField()
    failed = serializers.IntegerField(help_text="With `problem`, only that problem's.")
    passed = serializers.IntegerField()
    unknown = serializers.IntegerField(help_text="They count as not failed.")
    unrated = serializers.IntegerField(help_text="From the days when only failures were sent. No rate includes them.")
    rate = serializers.FloatField(allow_null=True, help_text="Null where only failures were sent.")
    interval = serializers.ListField(child=serializers.FloatField(), allow_null=True, help_text="Wilson's, at 95%.")
    tokens = serializers.IntegerField()
    cost = serializers.FloatField(help_text="In US dollars, of the runs whose cost is known.")
    first_seen = serializers.DateTimeField(allow_null=True, help_text="The day, or the hour.")


class RatesSerializer(WholeListSerializer):
    results = RateSerializer(many=True)
    total = RateSerializer()


class RateComparisonSerializer(serializers.Serializer[Any]):
    baseline = RateSerializer()
    candidate = RateSerializer()
    difference = serializers.FloatField(allow_null=True, help_text="The candidate's rate less the baseline's.")
    interval = serializers.ListField(child=serializers.FloatField(), allow_null=True, help_text="Newcombe's, at 95%.")
    verdict = serializers.ChoiceField(["worse", "better", "unclear"], help_text="Of the candidate.")


class RateEndpoint(Endpoint):
    def rates(self, asked: RateQuery | ComparisonQuery) -> rates.Rates:
        project = self.own_project(asked.project)
        if asked.problem:
            get_object_or_404(project.problems, uid=asked.problem)
        return replicas.read(lambda: rates.Rates(project, asked, hourly=asked.by == Tally.Grain.HOUR))


class Rates(RateEndpoint):
    @operation(RatesSerializer, query=RateQuery)
    def get(self) -> object:
        """How often a project's runs fail, by a tag or over time. With no period, it covers all time."""
        found = self.rates(asked := self.query(RateQuery))
        results = found.over_time(asked.by) if asked.by in Tally.Grain else found.by_tag(asked.by)
        return {"results": results, "total": found.total}


class RateComparison(RateEndpoint):
    @operation(RateComparisonSerializer, query=ComparisonQuery)
    def get(self) -> object:
        """Whether one release, or any other value of a tag, fails more often than another."""
        asked = self.query(ComparisonQuery)
        return self.rates(asked).compare(asked.by, asked.baseline, asked.candidate)
