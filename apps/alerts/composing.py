"""The message of a delivery."""

from collections import Counter

from django.urls import reverse

from apps.alerts import digests, notices, pacing
from apps.alerts.messages import Message, Notice
from apps.alerts.models import Channel, Delivery
from apps.alerts.triggers import ASSIGNED, COMMENTED, Trigger
from apps.core.addresses import hub_url
from apps.core.text import counted
from apps.teams import projects

LISTED = 10  # in a summary

NOUNS: dict[str, str] = {
    Trigger.REGRESSED: "regressed problem",
    Trigger.TRAFFIC_STOPPED: "traffic stop",
    Trigger.RELEASE_WORSE: "worse release",
    Trigger.SPIKING: "spike",
    Trigger.TEST_FAILED: "failed test",
    Trigger.VERDICT_LOST: "lost verdict",
    Trigger.NEW: "new problem",
    Trigger.UPLOAD_HELD: "held upload",
    Trigger.FIX_SHARED: "shared-fix notice",
    ASSIGNED: "assignment",
    COMMENTED: "comment",
}  # the most urgent first


def message_of(delivery: Delivery, channel: Channel) -> Message | None:
    """None if there is nothing left to say."""
    where = channel.project or channel.team
    if delivery.kind == Delivery.Kind.TEST:
        main = Notice(f"A test from Error Hub, for {where}", hub_url() + _settings_path(channel))
        return Message(delivery.uid, "test", delivery.created_at, main, footer=_footer(channel))
    if delivery.kind == Delivery.Kind.DIGEST:
        return _digest(delivery, channel)
    if delivery.alerts.count() > 1:
        return _summary(delivery, channel)
    alert = delivery.alerts.first()
    if alert and (notice := notices.of_alert(alert)):
        return Message(alert.uid, alert.type, alert.event.created_at, notice, footer=_footer(channel))
    return None


def tally(types: Counter[str]) -> str:
    return ", ".join(counted(types[type], noun) for type, noun in NOUNS.items() if types[type])


def _summary(delivery: Delivery, channel: Channel) -> Message | None:
    """The most urgent kinds first, and within each the biggest problems."""
    alerts = list(delivery.alerts.select_related("event__problem"))
    alerts.sort(key=lambda alert: ([*NOUNS].index(alert.type), -getattr(alert.event.problem, "occurrences", 0)))
    items: list[Notice] = []
    in_full = len(alerts) <= pacing.MAX_SINGLES
    while alerts and len(items) < LISTED:
        items += filter(None, [notices.of_alert(alerts.pop(0), in_full=in_full)])
    if not items:
        return None
    types = Counter([*(item.data["type"] for item in items), *(alert.type for alert in alerts)])
    data = {"counts": dict(types), "ids": [*(item.data["id"] for item in items), *(alert.uid for alert in alerts)]}
    main = Notice(f"{tally(types)} in {channel.project or channel.team}", _problems_link(channel), data=data)
    return Message(delivery.uid, "summary", delivery.created_at, main, items, len(alerts), _footer(channel))


def _digest(delivery: Delivery, channel: Channel) -> Message | None:
    if channel.digest == Channel.Digest.OFF:
        return None
    covered = [channel.project] if channel.project else projects.live(channel.team)
    if items := [item for each in covered for item in digests.of_project(each, channel.digest, delivery.created_at)]:
        main = Notice(f"The {channel.digest} digest of {channel.project or channel.team}", _problems_link(channel))
        return Message(delivery.uid, "digest", delivery.created_at, main, items, footer=_footer(channel))
    return None


def _problems_link(channel: Channel) -> str:
    return hub_url() + reverse("problems", query={"project": channel.project.slug} if channel.project else None)


def _settings_path(channel: Channel) -> str:
    return reverse("my_mail") if channel.member_id else channel.get_absolute_url()


def _footer(channel: Channel) -> str:
    return f"Choose what is sent here: {hub_url()}{_settings_path(channel)}"
