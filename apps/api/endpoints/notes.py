from django.shortcuts import get_object_or_404

from apps.api.base import Endpoint, operation
from apps.api.serializers import LayerSerializer
from apps.incidents.drafts import NoteDraft
from apps.incidents.models import Note
from apps.teams.models import Visibility
from apps.usecases.edits import edit_note
from apps.usecases.notes import add_note, delete_note


class NewNote(NoteDraft):
    visibility: Visibility = Visibility.TEAM


class NoteSerializer(LayerSerializer):
    class Meta:
        model = Note
        fields = ["id", "incident", "team", "visibility", "text", "created_at", "edited_at"]


class Notes(Endpoint):
    @operation(NoteSerializer, many=True)
    def get(self, id: str) -> object:
        """An incident's notes, newest first."""
        return self.page(self.incident(id).notes.visible_to(self.actor.team).select_related("team"))

    @operation(NoteSerializer, 201, request=NewNote)
    def post(self, id: str) -> object:
        """Add a note. It is redacted like the run."""
        incident, new = self.incident(id), self.body(NewNote)
        return add_note(self.actor, incident, new, new.visibility)


class OneNote(Endpoint):
    @operation(NoteSerializer, request=NoteDraft)
    def patch(self, id: str) -> object:
        """Edit a note that you wrote."""
        note = get_object_or_404(Note.objects.visible_to(self.actor.team), uid=id)
        return edit_note(self.actor, note, self.body(NoteDraft))

    @operation(None, 204)
    def delete(self, id: str) -> None:
        """Delete a note that you wrote. An owner may delete any of the team's."""
        delete_note(self.actor, get_object_or_404(Note.objects.visible_to(self.actor.team), uid=id))
