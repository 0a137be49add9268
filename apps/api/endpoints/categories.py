from typing import Any, Literal

from django.shortcuts import get_object_or_404
from pydantic import Field
from rest_framework import serializers

from apps.api.base import Endpoint, WholeListSerializer, operation
from apps.api.endpoints.uploads import Wait
from apps.api.serializers import FixSerializer
from apps.core import waiting
from apps.core.types import JsonObject
from apps.incidents.drafts import Strict
from apps.incidents.groups import Category
from apps.jobs.models import UNFINISHED, Status
from apps.retrieval.query.filters import Filters
from apps.taxonomy import failure_map, members, neighbours, summaries, trends, unconfirmed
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


class MapOptions(Among):
    skip: int = Field(0, ge=0, le=10**9, description=f"Of the newest incidents. A map has {failure_map.POINTS}.")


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
    unconfirmed = serializers.IntegerField(help_text="Of those, the undiagnosed, placed by what the hub found.")


class CategoriesSerializer(WholeListSerializer):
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


class KeywordSerializer(serializers.Serializer[Any]):
    words = serializers.CharField()
    share = serializers.FloatField(help_text="Of the causes in the one category.")
    other_share = serializers.FloatField()


class NeighbourSerializer(serializers.Serializer[Any]):
    category = BriefCategorySerializer()
    ours = KeywordSerializer(many=True)
    theirs = KeywordSerializer(many=True)


class PortraitSerializer(CategorySerializer):
    neighbours = NeighbourSerializer(many=True, help_text="The nearest, with the words that set each apart.")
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


class TrendsSerializer(WholeListSerializer):
    weeks = serializers.ListField(child=serializers.DateField(), help_text="Their Mondays.")
    results = TrendSerializer(many=True)


class PlacedSerializer(serializers.Serializer[Any]):
    category = BriefCategorySerializer(allow_null=True)
    reason = serializers.CharField(help_text="Why it is there.")
    is_unconfirmed = serializers.BooleanField(help_text="It has no diagnosis, so the cause is the hub's own.")


class MemberSerializer(PlacedSerializer):
    incident = TypicalSerializer()
    cause = serializers.CharField()


class MembersSerializer(WholeListSerializer):
    results = MemberSerializer(many=True)


class DoubtSerializer(serializers.Serializer[Any]):
    incident = TypicalSerializer(source="member.incident")
    cause = serializers.CharField(source="member.cause")
    may_be_in = BriefCategorySerializer(source="member.category")
    reason = serializers.CharField(source="member.reason")
    now_in = BriefCategorySerializer(allow_null=True)


class PointSerializer(serializers.Serializer[Any]):
    incident = TypicalSerializer()
    x = serializers.FloatField()
    y = serializers.FloatField()
    category = BriefCategorySerializer(allow_null=True, help_text="It may be only proposed.")
    cause = serializers.CharField()
    is_unconfirmed = serializers.BooleanField()


class MapSerializer(serializers.Serializer[Any]):
    points = PointSerializer(many=True)


class Categories(Endpoint):
    @operation(CategoriesSerializer, query=Among, operation_id="categories_list")
    def get(self) -> object:
        """The whole taxonomy: seeds, the hub's induced categories and your team's."""
        found = summaries.of_all(self.actor.team, self.query(Among).filters)
        return {"results": found}


class OneCategory(Endpoint):
    def category(self, key: str) -> Category:
        return get_object_or_404(Category.objects.visible_to(self.actor.team), key=key)

    @operation(PortraitSerializer, query=Among)
    def get(self, id: str) -> object:
        """A category, with typical incidents, its best fixes, and its shares beside their base rates."""
        category, team = self.category(id), self.actor.team
        summary = summaries.of_one(category, team, self.query(Among).filters)
        return vars(summary) | {"neighbours": neighbours.of_category(category, team)}

    @operation(PortraitSerializer, request=Review)
    def patch(self, id: str) -> object:
        """Accept, reject, rename, move or merge an induced category."""
        review_category(self.actor, self.category(id), self.body(Review))
        return self.get(self.request, id=id)


class CategoryMembers(Endpoint):
    @operation(MembersSerializer, page_size=50)
    def get(self, id: str) -> object:
        """Its incidents with their causes, the most typical first, and why each is there."""
        category = get_object_or_404(Category.objects.visible_to(self.actor.team), key=id)
        return {"results": members.Members(category, self.actor.team)}


class Doubts(Endpoint):
    @operation(DoubtSerializer, many=True)
    def get(self) -> object:
        """Incidents that may belong to an accepted category. Setting an incident's category settles it."""
        return members.doubts(self.page(members.doubtful(self.actor.team)), self.actor.team)


class FailureMap(Endpoint):
    @operation(MapSerializer, query=MapOptions)
    def get(self) -> object:
        """Incidents as points, between 0 and 1, at which those with like causes lie together."""
        asked = self.query(MapOptions)
        return {"points": failure_map.points(self.actor.team, asked.filters, asked.skip)}


class IncidentCategory(Endpoint):
    @operation(PlacedSerializer)
    def get(self, id: str) -> object:
        """The category that your team finds an incident in."""
        nowhere = {"category": None, "reason": "Its cause is like no category's.", "is_unconfirmed": False}
        return members.placing_of(self.incident(id), self.actor.team) or nowhere

    @operation(PlacedSerializer, request=CategoryChange)
    def put(self, id: str) -> object:
        """Correct it. That sticks, and later diagnoses like this one follow."""
        correct_category(self.actor, self.incident(id), self.body(CategoryChange).category)
        return self.get(self.request, id=id)


class InductionEndpoint(Endpoint):
    def described(self, induction: Induction) -> JsonObject:
        found: list[JsonObject] = []
        usable = induction.categories.filter(state__in=[Category.State.PROPOSED, Category.State.ACCEPTED])
        for category in usable.select_related("parent", "nearest", "team") if induction.status == Status.READY else []:
            uids = list(summaries.members(category, self.actor.team).values_list("incident__uid", flat=True))
            others = list(unconfirmed.members(category, self.actor.team).values_list("uid", flat=True))
            counts = {"count": len(uids + others), "unconfirmed": len(others)}
            found.append({"category": category, "incidents": uids + others, **counts})
        found.sort(key=lambda summary: -summary["count"])
        return {"induction": induction, "categories": found}


class Inductions(InductionEndpoint):
    @operation(InductionSerializer, 202, request=NewInduction)
    def post(self) -> object:
        """Look for categories of cause."""
        asked = self.body(NewInduction)
        return self.described(start_induction(self.actor, asked.scope == "hub", asked.llm))


class OneInduction(InductionEndpoint):
    @operation(InductionSerializer, query=Wait)
    def get(self, id: str) -> object:
        """Follow an induction until it is `ready` or `failed`."""
        induction = self.actor.team.inductions.filter(uid=id)
        waiting.wait_until(lambda: not induction.filter(status__in=UNFINISHED).exists(), self.query(Wait).wait)
        return self.described(get_object_or_404(induction))


class Trends(Endpoint):
    @operation(TrendsSerializer, query=TrendOptions)
    def get(self) -> object:
        """Diagnosed incidents by category and week."""
        asked = self.query(TrendOptions)
        mondays = trends.weeks(asked.weeks)
        found = trends.by_week(trends.diagnosed(self.actor.team, asked.filters), mondays)
        return {"weeks": mondays, "results": found}
