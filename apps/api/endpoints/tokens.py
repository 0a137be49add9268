from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Endpoint, NewestFirst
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
    pagination_class = NewestFirst

    @extend_schema(responses=TokenSerializer(many=True))
    def get(self, request: Request) -> Response:
        """The team's tokens that are not revoked, as a person's page shows them. Only a personal token gets any."""
        return self.page_reply(
            TokenSerializer, self.page(tokens.unrevoked(self.actor.team) if self.actor.user else Token.objects.none())
        )


class OneToken(Endpoint):
    writes = False  # even a viewer may revoke their own

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: str) -> Response:
        """Revoke a personal token of yours. An owner may revoke any of the team's."""
        revoke_token(self.actor, get_object_or_404(tokens.unrevoked(self.actor.team), uid=id))
        return Response(status=204)
