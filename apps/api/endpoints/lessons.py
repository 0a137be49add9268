from typing import Any

from django.http import Http404
from pydantic import Field, StrictBool
from rest_framework import serializers

from apps.api.base import Endpoint, operation
from apps.api.serializers import DiagnosisSerializer, FixSerializer
from apps.core.addresses import absolute_url
from apps.incidents.drafts import Strict
from apps.lessons import choosing, pitfalls
from apps.lessons.making import Lesson
from apps.lessons.marks import Marks
from apps.usecases.lessons import mark_lesson


class GuiltyStepSerializer(serializers.Serializer[Any]):
    position = serializers.IntegerField()
    agent = serializers.CharField()
    quote = serializers.CharField(source="text")
    is_diagnosed = serializers.BooleanField(help_text="Otherwise the hub only suspects this step.")


class MarksSerializer(serializers.Serializer[Any]):
    helpful = serializers.IntegerField()
    not_helpful = serializers.IntegerField()
    yours = serializers.SerializerMethodField(help_text="Whether you found it helpful, if you have said.")

    def get_yours(self, marks: Marks) -> bool | None:
        return marks.by_reader.get(self.context["request"].auth.name)


class LessonSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="incident.uid", help_text="That of the incident which it is told by.")
    title = serializers.CharField(source="incident.title", help_text="Of that incident.")
    url = serializers.SerializerMethodField()
    project = serializers.CharField(source="incident.project")
    problem = serializers.CharField(source="problem.uid", allow_null=True, help_text="If it is your team's.")
    score = serializers.FloatField(allow_null=True, help_text="The chance that it is about the query's fault.")
    reasons = serializers.ListField(child=serializers.CharField())
    sign = serializers.CharField(source="sign.title", allow_null=True, help_text="What to look for.")
    observed = serializers.CharField(source="sign.text", allow_null=True, help_text="How that showed in the incident.")
    step = GuiltyStepSerializer(allow_null=True)
    diagnosis = DiagnosisSerializer(allow_null=True)
    other_causes = DiagnosisSerializer(many=True, help_text="Of other incidents with the same fault.")
    fix = FixSerializer(allow_null=True, help_text="The best that is worth trying.")
    do_not_try = FixSerializer(many=True, source="failed_fixes", help_text="Fixes that are harmful or ineffective.")
    seen = serializers.IntegerField(help_text="Runs of your problem, or the like incidents that another team shares.")
    marks = MarksSerializer(help_text="Of your team's readers.")

    def get_url(self, lesson: Lesson) -> str:
        return absolute_url(self.context["request"], lesson.incident.get_absolute_url())


class LessonEndpoint(Endpoint):
    def lesson(self, uid: str) -> Lesson:
        if lesson := choosing.told_by(self.actor.team, self.incident(uid)):
            return lesson
        raise Http404


class OneLesson(LessonEndpoint):
    @operation(LessonSerializer)
    def get(self, id: str) -> object:
        """The lesson that an incident is part of. It has no score, since nothing was asked."""
        return self.lesson(id)


class NewMark(Strict):
    helpful: StrictBool


class LessonMark(LessonEndpoint):
    @operation(LessonSerializer, request=NewMark)
    def put(self, id: str) -> object:
        """Say whether a lesson helped. It replaces your earlier mark, and counts in your team's rankings."""
        mark_lesson(self.actor, self.lesson(id).incident, self.body(NewMark).helpful)
        return self.lesson(id)

    @operation(None, 204)
    def delete(self, id: str) -> None:
        """Take your mark back."""
        mark_lesson(self.actor, self.lesson(id).incident, None)


class PitfallsQuery(pitfalls.Task):
    """A query is never stored or logged."""

    project: str | None = Field(None, description="TEAM/PROJECT. By default the token's.")
    context_tokens: int = Field(
        pitfalls.DEFAULT_TOKENS, ge=pitfalls.MIN_TOKENS, description="The budget for `context`."
    )


class PitfallSerializer(serializers.Serializer[Any]):
    title = serializers.CharField()
    seen = serializers.IntegerField()
    reason = serializers.CharField()
    problem = serializers.CharField(source="problem.uid", allow_null=True)
    lesson = LessonSerializer(allow_null=True, help_text="Null until someone gives it a diagnosis or a fix.")


class PitfallsSerializer(serializers.Serializer[Any]):
    pitfalls = PitfallSerializer(many=True)
    context = serializers.CharField(help_text="A few lines for the agent's prompt.")  # type: ignore[assignment]


class Pitfalls(Endpoint):
    writes = False

    @operation(PitfallsSerializer, request=PitfallsQuery)
    def post(self) -> object:
        """What went wrong in like tasks and with the same tools, for an agent that is about to start."""
        query = self.body(PitfallsQuery)
        found = pitfalls.for_task(self.own_project(query.project), query)
        return {"pitfalls": found, "context": pitfalls.block(found, query.context_tokens)}
