"""Deliveries: queueing them, claiming them and noting what came of them.

An attempt is counted and committed before it starts, with the time of the next. So a process that is killed loses
nothing, and the worst that can happen is a message that arrives twice with one id.
"""

import json
from collections.abc import Collection, Sequence
from datetime import timedelta
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from apps.alerts import destinations, pacing
from apps.alerts.models import Alert, Channel, Delivery
from apps.alerts.transports.base import Result
from apps.core import keys

# Seconds before each further attempt: a little over a day in all.
BACK_OFF = (5, 30, 120, 600, 1800, 3600, 2 * 3600, 5 * 3600, 8 * 3600, 10 * 3600)
LEASE = timedelta(seconds=2 * destinations.DEADLINE_SECONDS)

# A channel that has had this many messages in the window gets the rest as one summary, a window later.
FLOOD, FLOOD_WINDOW = 10, timedelta(minutes=10)

LOG_DAYS = 30


class Letter(NamedTuple):
    to: str
    subject: str
    text: str


def queue_alerts(channel: Channel, alerts: Sequence[Alert], *, is_of_import: bool) -> None:
    """The caller holds the channel's lock."""
    now, deliveries = timezone.now(), channel.deliveries
    gathering = deliveries.filter(kind=Delivery.Kind.SUMMARY, status=Delivery.Status.QUEUED, attempts=0)
    if summary := gathering.select_for_update().first():
        summary.alerts.add(*alerts)
    elif deliveries.filter(created_at__gt=now - FLOOD_WINDOW).exclude(kind=Delivery.Kind.TEST).count() >= FLOOD:
        deliveries.create(kind=Delivery.Kind.SUMMARY, due_at=now + FLOOD_WINDOW).alerts.add(*alerts)
    elif len(alerts) > (1 if is_of_import else pacing.MAX_SINGLES):
        deliveries.create(kind=Delivery.Kind.SUMMARY).alerts.add(*alerts)
    else:
        for alert in alerts:
            deliveries.create(kind=Delivery.Kind.ALERT).alerts.add(alert)


def queue_letter(letter: Letter) -> None:
    """Sealed, since its link lets the reader in."""
    Delivery.objects.create(kind=Delivery.Kind.LETTER, sealed=keys.seal(json.dumps(letter).encode()))


def letter_of(delivery: Delivery) -> Letter:
    return Letter(*json.loads(keys.unseal(delivery.sealed or b"")))


@transaction.atomic
def claim(busy: Collection[int | None]) -> Delivery | None:
    """The oldest that is due on a channel which has no attempt under way. Letters count as one channel."""
    due = Delivery.objects.filter(status=Delivery.Status.QUEUED, due_at__lte=timezone.now())
    due = due.exclude(channel__in=[pk for pk in busy if pk])
    due = due.exclude(channel=None) if None in busy else due
    if delivery := due.select_for_update(skip_locked=True).order_by("due_at", "pk").first():
        delivery.attempts += 1
        delivery.tried_at = timezone.now()
        delivery.due_at = delivery.tried_at + LEASE
        delivery.save(update_fields=["attempts", "tried_at", "due_at"])
    return delivery


@transaction.atomic
def finish(delivery: Delivery, result: Result) -> None:
    """Someone is waiting for a test's answer, so it is tried once."""
    if result.is_final:
        Channel.objects.filter(pk=delivery.channel_id or 0).update(is_on=False)
    if result.is_sent:
        close(delivery, Delivery.Status.SENT, result.said)
    elif result.is_final or delivery.kind == Delivery.Kind.TEST or delivery.attempts > len(BACK_OFF):
        close(delivery, Delivery.Status.FAILED, result.said)
    else:
        pause = timedelta(seconds=max(BACK_OFF[delivery.attempts - 1], result.retry_after))
        Delivery.objects.filter(pk=delivery.pk).update(result=result.said, due_at=timezone.now() + pause)


def close(delivery: Delivery, status: Delivery.Status, said: str) -> None:
    Delivery.objects.filter(pk=delivery.pk).update(status=status, result=said, sealed=None)


def purge() -> None:
    Delivery.objects.filter(created_at__lt=timezone.now() - timedelta(LOG_DAYS)).delete()
