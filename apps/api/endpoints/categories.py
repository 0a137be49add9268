from typing import Any, Literal

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Endpoint
from apps.api.endpoints.uploads import Wait
from apps.api.schema import query_parameters
from apps.api.serializers import FixSerializer
from apps.core import waiting
from apps.core.types import JsonObject
from apps.incidents.drafts import Strict
from apps.incidents.groups import Category
from apps.jobs.models import UNFINISHED, Status
from apps.retrieval.query.filters import Filters
from apps.taxonomy import summaries, trends
from apps.taxonomy.models import Induction
from apps.usecases.categories import Review, correct_category, review_category
from apps.usecases.inductions import start_induction


class NewInduction(Strict):
    scope: Literal["team", "hub"] = Field("team", description="All that your team may see, or shared incidents only.")
    llm: bool = Field(True, description="Use the hub's LLM, if it has one.")


class Among(Strict):
    project: str | None = Field(None, description="TEAM/PROJECT")
    scope: Literal["own", "shared"] | None = None

    @property
    def filters(self) -> Filters:
        return Filters(project=self.project, scope=self.scope)


class TrendOptions(Among):
    weeks: int = Field(12, ge=1, le=156)


class CategoryChange(Strict):
    category: str | None = Field(description="Its id, or null for uncategorised.")


class BriefCategorySerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="key")
    name = serializers.CharField(source="title")


class CategorySerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="category.key")
    name = serializers.CharField(source="category.title")
    description = serializers.CharField(source="category.summary")
    state = serializers.ChoiceField(Category.State.choices, source="category.state")
    seed = serializers.BooleanField(source="category.is_seed")
    team = serializers.CharField(source="category.team", allow_null=True, help_text="Null for one of the whole hub.")
    parent = serializers.CharField(source="category.parent.key", allow_null=True)  # type: ignore[assignment]
    nearest = serializers.CharField(source="category.nearest.key", allow_null=True)
    merged_into = serializers.CharField(source="category.merged_into.key", allow_null=True)
    count = serializers.IntegerField()


class CategoriesSerializer(serializers.Serializer[Any]):
    results = CategorySerializer(many=True)


class TypicalSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="uid")
    title = serializers.CharField()


class ShareSerializer(serializers.Serializer[Any]):
    value = serializers.CharField(allow_null=True)
    incidents = serializers.IntegerField()
    share = serializers.FloatField()
    interval = serializers.ListField(child=serializers.FloatField())
    base_rate = serializers.FloatField(help_text="Its share of all diagnosed incidents.")
    stands_out = serializers.BooleanField()


class PortraitSerializer(CategorySerializer):
    typical = TypicalSerializer(many=True)
    fixes = FixSerializer(many=True)
    shares = serializers.DictField(child=ShareSerializer(many=True), help_text="By framework, agent and project.")


class InducedSerializer(CategorySerializer):
    incidents = serializers.ListField(child=serializers.CharField(), help_text="The most typical first.")


class InductionSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="induction.uid")
    status = serializers.ChoiceField(Status.choices, source="induction.status")
    message = serializers.CharField(source="induction.message")
    categories = InducedSerializer(many=True, help_text="As they are now.")


class TrendSerializer(serializers.Serializer[Any]):
    category = BriefCategorySerializer(allow_null=True, help_text="Null: uncategorised.")
    total = serializers.IntegerField()
    weekly = serializers.ListField(child=serializers.IntegerField())
    growth = serializers.FloatField(
        allow_null=True, help_text="Its share in the last four weeks, less the four before."
    )
    interval = serializers.ListField(child=serializers.FloatField(), allow_null=True)
    is_growing = serializers.BooleanField()


class TrendsSerializer(serializers.Serializer[Any]):
    weeks = serializers.ListField(child=serializers.DateField(), help_text="Their Mondays.")
    results = TrendSerializer(many=True)


class PlacedSerializer(serializers.Serializer[Any]):
    category = BriefCategorySerializer(allow_null=True)


class Categories(Endpoint):
    @extend_schema(operation_id="categories_list", parameters=query_parameters(Among), responses=CategoriesSerializer)
    def get(self, request: Request) -> Response:
        """The whole taxonomy: seeds, the hub's induced categories and your team's."""
        found = summaries.of_all(self.actor.team, self.query(Among).filters)
        return self.reply(CategoriesSerializer, {"results": found})


class OneCategory(Endpoint):
    def category(self, key: str) -> Category:
        return get_object_or_404(Category.objects.visible_to(self.actor.team), key=key)

    @extend_schema(parameters=query_parameters(Among), responses=PortraitSerializer)
    def get(self, request: Request, id: str) -> Response:
        """A category, with typical incidents, its best fixes, and its shares beside their base rates."""
        return self.reply(
            PortraitSerializer, summaries.of_one(self.category(id), self.actor.team, self.query(Among).filters)
        )

    @extend_schema(request=Review, responses=PortraitSerializer)
    def patch(self, request: Request, id: str) -> Response:
        """Accept, reject, rename, move or merge an induced category."""
        review_category(self.actor, self.category(id), self.body(Review))
        return self.get(request, id)


class IncidentCategory(Endpoint):
    @extend_schema(responses=PlacedSerializer)
    def get(self, request: Request, id: str) -> Response:
        """The category that your team finds an incident in."""
        return self.reply(PlacedSerializer, {"category": summaries.category_of(self.incident(id), self.actor.team)})

    @extend_schema(request=CategoryChange, responses=PlacedSerializer)
    def put(self, request: Request, id: str) -> Response:
        """Correct it. That sticks, and later diagnoses like this one follow."""
        correct_category(self.actor, self.incident(id), self.body(CategoryChange).category)
        return self.get(request, id)


class InductionEndpoint(Endpoint):
    def described(self, induction: Induction, status: int = 200) -> Response:
        found: list[JsonObject] = []
        usable = induction.categories.filter(state__in=[Category.State.PROPOSED, Category.State.ACCEPTED])
        for category in usable.select_related("parent", "nearest", "team") if induction.status == Status.READY else []:
            uids = list(summaries.members(category, self.actor.team).values_list("incident__uid", flat=True))
            found.append({"category": category, "count": len(uids), "incidents": uids})
        found.sort(key=lambda summary: -summary["count"])
        return self.reply(InductionSerializer, {"induction": induction, "categories": found}, status)


class Inductions(InductionEndpoint):
    @extend_schema(request=NewInduction, responses={202: InductionSerializer})
    def post(self, request: Request) -> Response:
        """Look for categories of cause."""
        asked = self.body(NewInduction)
        return self.described(start_induction(self.actor, asked.scope == "hub", asked.llm), 202)


class OneInduction(InductionEndpoint):
    @extend_schema(parameters=query_parameters(Wait), responses=InductionSerializer)
    def get(self, request: Request, id: str) -> Response:
        """Follow an induction until it is `ready` or `failed`."""
        induction = self.actor.team.inductions.filter(uid=id)
        waiting.wait_until(lambda: not induction.filter(status__in=UNFINISHED).exists(), self.query(Wait).wait)
        return self.described(get_object_or_404(induction))


class Trends(Endpoint):
    @extend_schema(parameters=query_parameters(TrendOptions), responses=TrendsSerializer)
    def get(self, request: Request) -> Response:
        """Diagnosed incidents by category and week."""
        asked = self.query(TrendOptions)
        mondays = trends.weeks(asked.weeks)
        found = trends.by_week(trends.diagnosed(self.actor.team, asked.filters), mondays)
        return self.reply(TrendsSerializer, {"weeks": mondays, "results": found})
