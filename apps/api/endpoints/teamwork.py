from typing import Any

from django.shortcuts import get_object_or_404
from rest_framework import serializers

from apps.api.base import WholeListSerializer, operation
from apps.api.endpoints.history import LogEntrySerializer
from apps.api.endpoints.problems import ProblemEndpoint
from apps.handover import brief, tickets
from apps.history import log
from apps.incidents.drafts import NoteDraft
from apps.problems.details import Details
from apps.problems.models import Comment
from apps.usecases import comments

TIMELINE_LENGTH = 500


class CommentSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="uid")
    author = serializers.CharField()
    text = serializers.CharField(source="as_written")
    mentioned = serializers.ListField(child=serializers.CharField())
    created_at = serializers.DateTimeField()
    edited_at = serializers.DateTimeField(allow_null=True)


class TimelineSerializer(WholeListSerializer):
    results = LogEntrySerializer(many=True)


class BriefSerializer(serializers.Serializer[Any]):
    markdown = serializers.CharField()
    new_ticket_url = serializers.CharField(allow_null=True, help_text="Null until the project has a tracker.")


class Comments(ProblemEndpoint):
    @operation(CommentSerializer, many=True)
    def get(self, id: str) -> object:
        """A problem's comments, newest first."""
        return self.page(Details(self.successor(id)).comments)

    @operation(CommentSerializer, 201, request=NoteDraft)
    def post(self, id: str) -> object:
        """Add one. It is redacted, and `@ana` or `@ana@example.com` mentions a member."""
        return comments.add_comment(self.actor, self.successor(id), self.body(NoteDraft))


class OneComment(ProblemEndpoint):
    @operation(CommentSerializer, request=NoteDraft)
    def patch(self, id: str) -> object:
        """Edit a comment that you wrote."""
        return comments.edit_comment(self.actor, self._comment(id), self.body(NoteDraft))

    @operation(None, 204)
    def delete(self, id: str) -> None:
        """Delete a comment that you wrote. An owner may delete any."""
        comments.delete_comment(self.actor, self._comment(id))

    def _comment(self, uid: str) -> Comment:
        return get_object_or_404(Comment, problem__team=self.actor.team, uid=uid)


class Timeline(ProblemEndpoint):
    @operation(TimelineSerializer)
    def get(self, id: str) -> object:
        """A problem's last 500 events, newest first, with those of the problems that were merged into it."""
        return {"results": log.timeline(self.successor(id), TIMELINE_LENGTH)}


class Brief(ProblemEndpoint):
    @operation(BriefSerializer)
    def get(self, id: str) -> object:
        """The problem as Markdown for a coding agent, and a link that opens a new ticket with the text filled in."""
        problem = self.successor(id)
        return {"markdown": brief.markdown(Details(problem)), "new_ticket_url": tickets.new_ticket_url(problem)}
