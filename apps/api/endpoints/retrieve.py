from typing import Annotated, Any, Self

from django.shortcuts import get_object_or_404
from pydantic import Field, model_validator
from rest_framework import serializers

from apps.api.base import Endpoint, operation
from apps.api.endpoints.lessons import LessonSerializer
from apps.api.serializers import DiagnosisSerializer, FixSerializer, OverviewSerializer
from apps.core import replicas
from apps.core.validation import ShortText
from apps.incidents.drafts import Strict, Words
from apps.incidents.shapes import Trajectory
from apps.lessons import choosing, context
from apps.retrieval import saved_searches, search
from apps.retrieval.query import syntax
from apps.retrieval.query.filters import Filters
from apps.retrieval.scoring.fusion import DEFAULT_MIN_SCORE, View


class Query(Strict):
    """Give one of `text`, `query`, `trajectory`, `incident` and `saved`. A query is never stored or logged."""

    text: Annotated[Words, ShortText] | None = None
    query: Annotated[Words, ShortText] | None = Field(
        None, description='Like `text`, with "quoted phrases" and field:value.'
    )
    trajectory: Trajectory | None = None
    incident: str | None = None
    saved: str | None = Field(None, description="The id of a saved search.")
    offset: int | None = Field(None, ge=0, description="How many results to skip. With 0 too, the reply has `total`.")
    facets: bool = Field(False, description="Count the results by each filter's values.")
    k: int = Field(10, ge=1, le=100)
    min_score: float = Field(DEFAULT_MIN_SCORE, ge=0, le=1)
    collapse: bool = Field(True, description="One result for each problem.")
    filters: Filters | None = None
    lessons: bool = Field(True, description="Without them, `lessons` and `context` are empty and the reply is quicker.")
    min_lesson_score: float | None = Field(
        None, ge=0, le=1, description=f"By default {choosing.MIN_SCORE}, and none far behind the best lesson."
    )
    context_tokens: int = Field(context.DEFAULT_TOKENS, ge=context.MIN_TOKENS, description="The budget for `context`.")

    @model_validator(mode="after")
    def _asks_one_thing(self) -> Self:
        if [self.text, self.query, self.trajectory, self.incident, self.saved].count(None) != 4:
            raise ValueError("must hold exactly one of text, trajectory and incident, or else query or saved")
        return self


class SnippetSerializer(serializers.Serializer[Any]):
    view = serializers.ChoiceField(list(View))
    text = serializers.CharField()
    position = serializers.IntegerField(allow_null=True)


class ResultSerializer(OverviewSerializer):
    incident = serializers.CharField(source="incident.uid")
    score = serializers.FloatField()
    matched_on = serializers.ListField(child=serializers.CharField(), help_text="Views, the strongest first.")
    snippet = SnippetSerializer()
    problem_diagnosis = DiagnosisSerializer(allow_null=True, help_text="Of its problem, if better than its own.")
    problem_fix = FixSerializer(allow_null=True, help_text="The same.")
    matches = serializers.IntegerField(allow_null=True, help_text="How many incidents it stands for, with `total`.")


class FacetChoiceSerializer(serializers.Serializer[Any]):
    value = serializers.CharField()
    label = serializers.CharField()  # type: ignore[assignment]
    count = serializers.IntegerField()


class FacetSerializer(serializers.Serializer[Any]):
    name = serializers.CharField(help_text="Of a filter.")
    choices = FacetChoiceSerializer(many=True)


class RetrievalSerializer(serializers.Serializer[Any]):
    results = ResultSerializer(many=True)
    total = serializers.IntegerField(required=False, help_text="With `offset` or `facets`.")
    is_partial = serializers.BooleanField(required=False, help_text="More may match than were counted or read.")
    facets = FacetSerializer(many=True, required=False)
    lessons = LessonSerializer(many=True, help_text="Up to three, chosen by the likeness of the fault.")
    context = serializers.CharField()  # type: ignore[assignment]


class Retrieve(Endpoint):
    writes = False

    @operation(RetrievalSerializer, request=Query)
    def post(self) -> object:
        """Find past failures like a text, a run or an incident, and the lessons about its fault."""
        query = self.body(Query, max_kb=None)
        return replicas.read(lambda: self._found(query))

    def _found(self, query: Query) -> dict[str, object]:
        subject, filters = self._subject(query)
        asked = search.begin(self.actor.team, subject, query.k, query.min_score, filters)
        found: dict[str, object] = {"is_partial": asked.holders.is_partial} if asked.holders else {}
        if query.offset is None and not query.facets:
            found["results"] = asked.results(query.collapse)
        else:
            matches = asked.matches(query.collapse)
            found = {"results": matches.results(query.offset or 0), "total": len(matches.best)}
            found |= {"is_partial": matches.is_partial} | ({"facets": matches.facets(filters)} if query.facets else {})
        lessons = choosing.choose(self.actor, asked, query.min_lesson_score).lessons if query.lessons else []
        return found | {"lessons": lessons, "context": context.block(lessons, query.context_tokens)}

    def _subject(self, query: Query) -> tuple[search.Asked | syntax.Typed, Filters]:
        filters = query.filters or Filters()
        if query.saved is not None:
            saved = get_object_or_404(self.actor.team.searches, uid=query.saved)
            return saved_searches.typed(saved), Filters.model_validate(saved.filters | filters.as_parameters())
        if query.query:
            return (typed := syntax.read(query.query)), typed.added_to(filters, self.actor.team)
        return query.text or query.trajectory or self.incident(query.incident or ""), filters
