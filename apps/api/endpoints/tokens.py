from django.shortcuts import get_object_or_404
from rest_framework import serializers

from apps.api.base import Endpoint, operation
from apps.teams import tokens
from apps.teams.models import Token
from apps.usecases.tokens import revoke_token


class TokenSerializer(serializers.ModelSerializer[Token]):
    id = serializers.CharField(source="uid")
    project = serializers.CharField()
    maker = serializers.CharField(allow_null=True)

    class Meta:
        model = Token
        fields = ["id", "name", "kind", "maker", "project", "read_only", "created_at", "expires_at", "last_used_at"]


class Tokens(Endpoint):
    @operation(TokenSerializer, many=True)
    def get(self) -> object:
        """The team's tokens that are not revoked, as a person's page shows them. Only a personal token gets any."""
        return self.page(tokens.unrevoked(self.actor.team) if self.actor.user else Token.objects.none())


class OneToken(Endpoint):
    writes = False  # even a viewer may revoke their own

    @operation(None, 204)
    def delete(self, id: str) -> None:
        """Revoke a personal token of yours. An owner may revoke any of the team's."""
        revoke_token(self.actor, get_object_or_404(tokens.unrevoked(self.actor.team), uid=id))
