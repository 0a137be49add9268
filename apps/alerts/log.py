"""A channel's deliveries as people read them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from apps.alerts import composing
from apps.alerts.models import Alert, Delivery
from apps.incidents.groups import Problem


@dataclass(frozen=True)
class Logged:
    delivery: Delivery
    about: str
    alerts: list[str]  # their ids
    problem: Problem | None  # if it is about one alone


def entries(deliveries: Sequence[Delivery]) -> list[Logged]:
    links = Delivery.alerts.through.objects.filter(delivery__in=deliveries).select_related("alert__event__problem")
    by_delivery: dict[int, list[Alert]] = {delivery.pk: [] for delivery in deliveries}
    for link in links.order_by("alert"):
        by_delivery[link.delivery_id].append(link.alert)
    return [
        Logged(
            delivery,
            composing.tally(Counter(alert.type for alert in alerts)) or delivery.kind,
            [alert.uid for alert in alerts],
            alerts[0].event.problem if len(alerts) == 1 else None,
        )
        for delivery in deliveries
        for alerts in [by_delivery[delivery.pk]]
    ]
