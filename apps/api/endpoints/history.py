from typing import Any

from rest_framework import serializers

from apps.api.base import Endpoint, operation
from apps.history import log


class LogEntrySerializer(serializers.Serializer[Any]):
    created_at = serializers.DateTimeField(source="row.created_at")
    actor = serializers.CharField(source="row.actor")
    action = serializers.CharField(source="row.action")
    target = serializers.CharField(source="row.target")
    details = serializers.DictField(source="row.details")
    actor_name = serializers.CharField()
    phrase = serializers.CharField(help_text="The action in words, to stand between `actor_name` and `name`.")
    name = serializers.CharField(allow_null=True, help_text="The target's. Null once it is gone.")


class AuditLog(Endpoint):
    @operation(LogEntrySerializer, many=True, query=log.LogFilter)
    def get(self) -> object:
        """Who shared, deleted, hid or changed what in your team, newest first."""
        page = self.page(log.audit_log(self.actor, self.query(log.LogFilter)))
        return log.entries(self.actor.team, page)


class Events(Endpoint):
    @operation(LogEntrySerializer, many=True, query=log.LogFilter)
    def get(self) -> object:
        """What has happened to your team's problems, diagnoses and verdicts, newest first."""
        rows = log.filtered(self.actor.team.events.all(), self.actor, self.query(log.LogFilter))
        return log.entries(self.actor.team, self.page(rows))
