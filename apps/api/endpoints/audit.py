from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Endpoint, NewestFirst
from apps.api.schema import query_parameters
from apps.audit import log


class AuditEntrySerializer(serializers.Serializer[Any]):
    created_at = serializers.DateTimeField()
    actor = serializers.CharField()
    action = serializers.CharField()
    phrase = serializers.CharField(help_text="The action in words, to stand between `actor` and `name`.")
    target = serializers.CharField()
    name = serializers.CharField(source="name.text", allow_null=True, help_text="The target's. Null once it is gone.")
    details = serializers.DictField()


class AuditLog(Endpoint):
    pagination_class = NewestFirst

    @extend_schema(parameters=query_parameters(log.AuditFilter), responses=AuditEntrySerializer(many=True))
    def get(self, request: Request) -> Response:
        """Who shared, deleted, hid or changed what in your team, newest first."""
        page = self.page(log.events(self.actor, self.query(log.AuditFilter)), log.AuditFilter.model_fields)
        return self.page_reply(AuditEntrySerializer, log.entries(self.actor.team, page))
