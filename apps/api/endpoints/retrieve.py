from typing import Any, Self

from pydantic import Field, model_validator
from rest_framework import serializers

from apps.api.base import Endpoint, operation
from apps.api.endpoints.lessons import LessonSerializer
from apps.api.serializers import OverviewSerializer
from apps.core import limits
from apps.incidents.drafts import Strict, Words
from apps.incidents.shapes import Trajectory
from apps.lessons import choosing, context
from apps.retrieval import search
from apps.retrieval.query.filters import Filters
from apps.retrieval.scoring.fusion import DEFAULT_MIN_SCORE, View


class Query(Strict):
    """Give one of `text`, `trajectory` and `incident`. A query is never stored or logged."""

    text: Words | None = Field(None, max_length=limits.MAX_TEXT_KB * 1024)
    trajectory: Trajectory | None = None
    incident: str | None = None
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
        if [self.text, self.trajectory, self.incident].count(None) != 2:
            raise ValueError("must hold exactly one of text, trajectory and incident")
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


class RetrievalSerializer(serializers.Serializer[Any]):
    results = ResultSerializer(many=True)
    lessons = LessonSerializer(many=True, help_text="Up to three, chosen by the likeness of the fault.")
    context = serializers.CharField()  # type: ignore[assignment]


class Retrieve(Endpoint):
    writes = False

    @operation(RetrievalSerializer, request=Query)
    def post(self) -> object:
        """Find past failures like a text, a run or an incident, and the lessons about its fault."""
        query = self.body(Query, max_kb=None)
        subject = query.text or query.trajectory or self.incident(query.incident or "")
        asked = search.begin(self.actor.team, subject, query.k, query.min_score, query.filters)
        results = asked.results(query.collapse)
        lessons = choosing.choose(self.actor, asked, query.min_lesson_score).lessons if query.lessons else []
        return {"results": results, "lessons": lessons, "context": context.block(lessons, query.context_tokens)}
