from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Endpoint, NewestFirst
from apps.api.serializers import LayerSerializer
from apps.incidents.drafts import NoteDraft
from apps.incidents.models import Note
from apps.teams.models import Visibility
from apps.usecases.notes import add_note, delete_note


class NewNote(NoteDraft):
    visibility: Visibility = Visibility.TEAM


class NoteSerializer(LayerSerializer):
    class Meta:
        model = Note
        fields = ["id", "incident", "team", "visibility", "text", "created_at"]


class Notes(Endpoint):
    pagination_class = NewestFirst

    @extend_schema(responses=NoteSerializer(many=True))
    def get(self, request: Request, id: str) -> Response:
        """An incident's notes, newest first."""
        visible = self.incident(id).notes.visible_to(self.actor.team).select_related("team")
        return self.page_reply(NoteSerializer, self.page(visible))

    @extend_schema(request=NewNote, responses={201: NoteSerializer})
    def post(self, request: Request, id: str) -> Response:
        """Add a note. It is redacted like the run."""
        incident, new = self.incident(id), self.body(NewNote)
        return self.reply(NoteSerializer, add_note(self.actor, incident, new, new.visibility), 201)


class OneNote(Endpoint):
    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: str) -> Response:
        """Delete a note that you wrote. An owner may delete any of the team's."""
        delete_note(self.actor, get_object_or_404(Note.objects.visible_to(self.actor.team), uid=id))
        return Response(status=204)
