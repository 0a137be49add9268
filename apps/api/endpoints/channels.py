from typing import Any

from django.shortcuts import get_object_or_404
from pydantic import Field
from rest_framework import serializers

from apps.alerts import log
from apps.alerts.drafts import ChannelChange, MailChoice, NewChannel
from apps.alerts.models import Channel, Delivery
from apps.alerts.transports import mail
from apps.alerts.triggers import Topic, Trigger
from apps.api.base import Endpoint, operation
from apps.core.waiting import wait_until
from apps.incidents.drafts import Strict
from apps.runs.selection import InProject
from apps.usecases import channels


class AttemptWait(Strict):
    wait: float = Field(0, ge=0, allow_inf_nan=False, description="Seconds to wait while it is queued.")


class ChannelRuleSerializer(serializers.Serializer[Any]):
    when = serializers.ChoiceField(Trigger.choices)
    environment = serializers.CharField(allow_null=True)


class ChannelSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="uid")
    project = serializers.CharField()
    kind = serializers.ChoiceField(Channel.Kind.choices)
    service = serializers.CharField()
    name = serializers.CharField()
    rules = ChannelRuleSerializer(many=True)
    digest = serializers.ChoiceField(Channel.Digest.choices)
    on = serializers.BooleanField(source="is_on")
    author = serializers.CharField()
    created_at = serializers.DateTimeField()


class CreatedChannelSerializer(ChannelSerializer):
    secret = serializers.SerializerMethodField(help_text="That signs a webhook. It is shown only here.")

    def get_secret(self, channel: Channel) -> str | None:
        return channel.destination.secret or None


class DeliverySerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="delivery.uid")
    kind = serializers.CharField(source="delivery.kind", help_text="alert, summary, digest or test")
    about = serializers.CharField()
    alerts = serializers.ListField(child=serializers.CharField(), help_text="The ids that receivers see.")
    problem = serializers.CharField(source="problem.uid", allow_null=True)
    status = serializers.ChoiceField(Delivery.Status.choices, source="delivery.status")
    attempts = serializers.IntegerField(source="delivery.attempts")
    result = serializers.CharField(source="delivery.result", help_text="Of the last attempt.")
    created_at = serializers.DateTimeField(source="delivery.created_at")
    tried_at = serializers.DateTimeField(source="delivery.tried_at", allow_null=True)
    due_at = serializers.DateTimeField(source="delivery.next_attempt_at", allow_null=True)


class MailboxSerializer(serializers.Serializer[Any]):
    topics = serializers.ListField(child=serializers.ChoiceField(Topic.choices))
    digest = serializers.ChoiceField(Channel.Digest.choices)
    hub_sends_mail = serializers.SerializerMethodField()

    def get_hub_sends_mail(self, mailbox: Channel) -> bool:
        return mail.is_set_up()


class ChannelEndpoint(Endpoint):
    def channel(self, uid: str) -> Channel:
        return get_object_or_404(Channel.objects.of_projects(self.actor.team), uid=uid)

    def delivery(self, uid: str) -> Delivery:
        return get_object_or_404(Delivery, channel__in=Channel.objects.of_projects(self.actor.team), uid=uid)


class Channels(ChannelEndpoint):
    @operation(ChannelSerializer, many=True, query=InProject, operation_id="channels_list")
    def get(self) -> object:
        """Where a project's alerts go. Their addresses are never shown."""
        project = self.own_project(self.query(InProject).project)
        return self.page(Channel.objects.of_projects(self.actor.team).filter(project=project))

    @operation(CreatedChannelSerializer, 201, request=NewChannel)
    def post(self) -> object:
        """Add a channel to this token's project. By default it is told of new and regressed problems."""
        return channels.add_channel(self.actor, self.project, self.body(NewChannel))


class OneChannel(ChannelEndpoint):
    @operation(ChannelSerializer)
    def get(self, id: str) -> object:
        """One channel, with its rules."""
        return self.channel(id)

    @operation(ChannelSerializer, request=ChannelChange)
    def patch(self, id: str) -> object:
        """Change its address, name, rules or digest, or turn it off or on."""
        return channels.change_channel(self.actor, self.channel(id), self.body(ChannelChange))

    @operation(None, 204)
    def delete(self, id: str) -> None:
        """Delete it, with its log and whatever it has yet to be sent."""
        channels.delete_channel(self.actor, self.channel(id))


class ChannelTest(ChannelEndpoint):
    @operation(DeliverySerializer, 202, request=None)
    def post(self, id: str) -> object:
        """Send a test. `GET deliveries/{id}?wait=` gives what came of it."""
        return log.entries([channels.send_test(self.actor, self.channel(id))])[0]


class Deliveries(ChannelEndpoint):
    @operation(DeliverySerializer, many=True)
    def get(self, id: str) -> object:
        """A channel's messages of the last 30 days, newest first."""
        return log.entries(self.page(self.channel(id).deliveries.all()))


class OneDelivery(ChannelEndpoint):
    @operation(DeliverySerializer, query=AttemptWait)
    def get(self, id: str) -> object:
        """One message, and what came of its last attempt."""
        queued = Delivery.objects.filter(pk=self.delivery(id).pk, status=Delivery.Status.QUEUED)
        wait_until(lambda: not queued.exists(), self.query(AttemptWait).wait)
        return log.entries([self.delivery(id)])[0]


class DeliveryRetry(ChannelEndpoint):
    @operation(DeliverySerializer, 202, request=None)
    def post(self, id: str) -> object:
        """Try now to send one that has not been sent."""
        channels.retry_delivery(self.actor, self.delivery(id))
        return log.entries([self.delivery(id)])[0]


class OwnMail(Endpoint):
    @operation(MailboxSerializer)
    def get(self) -> object:
        """What this personal token's maker is mailed about its team."""
        return channels.mailbox_of(self.actor)

    @operation(MailboxSerializer, request=MailChoice)
    def patch(self) -> object:
        """Choose that."""
        return channels.choose_mail(self.actor, self.body(MailChoice))
