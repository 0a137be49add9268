from django.shortcuts import get_object_or_404
from rest_framework import serializers

from apps.api.base import Endpoint, operation
from apps.fixes.models import Fix
from apps.history.models import Revision
from apps.incidents.models import Diagnosis, Note


class RevisionSerializer(serializers.ModelSerializer[Revision]):
    change = serializers.JSONField(allow_null=True, help_text="Of a fix.")
    replaced_by = serializers.CharField(source="author")
    replaced_at = serializers.DateTimeField(source="created_at")

    class Meta:
        model = Revision
        fields = ["text", "change", "replaced_by", "replaced_at"]


class Revisions(Endpoint):
    model: type[Diagnosis | Fix | Note]

    @operation(RevisionSerializer, many=True)
    def get(self, id: str) -> object:
        """What it said before each edit, newest first. Only the team that wrote it sees these."""
        layer = get_object_or_404(self.model.objects.visible_to(self.actor.team), uid=id)
        return self.page(Revision.objects.filter(team=self.actor.team, **{self.model.__name__.lower(): layer}))


class DiagnosisRevisions(Revisions):
    model = Diagnosis


class FixRevisions(Revisions):
    model = Fix


class NoteRevisions(Revisions):
    model = Note
