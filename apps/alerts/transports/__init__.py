"""One small class for each kind of channel."""

from apps.alerts.models import Channel
from apps.alerts.transports.base import Transport
from apps.alerts.transports.chat import Chat
from apps.alerts.transports.mail import Mail
from apps.alerts.transports.webhook import Webhook

BY_KIND: dict[str, Transport] = {
    Channel.Kind.WEBHOOK: Webhook(),
    Channel.Kind.APPRISE: Chat(),
    Channel.Kind.EMAIL: Mail(),
}
