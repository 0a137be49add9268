"""Chat and paging services, through Apprise."""

from typing import Any

from apps.alerts import destinations
from apps.alerts.messages import Message
from apps.alerts.models import Destination
from apps.alerts.transports.base import Result
from apps.core.errors import Invalid

# Only services that are reached over HTTP. Others of Apprise's act on the server itself: its log, bus or desktop.
HOSTED = """betterstack dingtalk discord feishu firehydrant gchat ilert incidentio lark opsgenie pagerduty pover signl4
    slack splunk squadcast telegram tgram victorops webex wecombot wxteams zulip"""
# Their addresses name a host.
SELF_HOSTED = """form forms goalert goalerts gotify gotifys json jsons matrix matrixs mmost mmosts ntfy ntfys rocket
    rockets signal signals workflow workflows"""
SCHEMES = sorted([*HOSTED.split(), *SELF_HOSTED.split()])

# These would read the server's files, or take retries and escaping out of the hub's hands.
REFUSED_OPTIONS = {"template", "redirect", "retry", "wait", "optional", "format", "overflow"}


class Chat:
    def accept(self, address: str) -> tuple[Destination, str]:
        service = _service(address)
        if service.url().partition(":")[0] in SELF_HOSTED.split() and service.host:
            destinations.require_allowed(service.host.strip("[]"))
        return Destination(address), str(service.service_name)

    def send(self, destination: Destination, message: Message) -> Result:
        from apprise import Apprise, NotifyFormat, NotifyType

        service = _service(destination.address)
        urgency = NotifyType.INFO if message.type in ("test", "digest") else NotifyType.FAILURE
        with destinations.guarded() as attempt:
            sender = Apprise(service, asset=service.asset)
            if sender.notify(message.text, message.subject, urgency, body_format=NotifyFormat.TEXT):
                return Result(True, "The service took it.")
        return Result(False, attempt.obstacle or "The service refused it, or could not be reached. Check the address.")


def _service(address: str) -> Any:
    from apprise import Apprise, AppriseAsset  # its plugins take a while, and most hubs need none
    from apprise.plugins import url_to_dict

    parsed = url_to_dict(address)  # type: ignore[no-untyped-call]
    if not parsed or parsed["schema"] not in SCHEMES:
        raise Invalid(f"The hub takes a service's own webhook URL, or an Apprise URL for one of {', '.join(SCHEMES)}.")
    if refused := REFUSED_OPTIONS & {*parsed.get("qsd", ()), *(["template"] if parsed.get("template") else [])}:
        raise Invalid(f"The hub does not take the option {min(refused)} in an address.")
    # With no time-out of its own, Apprise sends in the caller's thread.
    options: dict[str, Any] = {"app_id": "Error Hub", "app_desc": "Error Hub", "app_url": "", "image_url_mask": ""}
    options |= {"async_mode": False, "http_redirects": False, "interpret_emojis": False, "image_url_logo": ""}
    if (service := Apprise.instantiate(parsed, AppriseAsset(service_timeout=0, **options))) is None:
        raise Invalid("Apprise cannot use that address. Check it against Apprise's page for the service.")
    return service
