"""Making the attempts that are due. Each waits for its receiver in a thread, so a slow one delays no other."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from apps.alerts import composing, outbox, transports
from apps.alerts.models import Channel, Delivery
from apps.alerts.transports import mail
from apps.alerts.transports.base import Result

# Each channel has one attempt under way at most.
THREADS = 100

logger = logging.getLogger(__name__)


class Courier:
    """Only its owner's thread uses the database."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(THREADS)
        self.under_way: dict[Future[Result], Delivery] = {}

    def start_due(self) -> None:
        while len(self.under_way) < THREADS:
            if (delivery := outbox.claim({each.channel_id for each in self.under_way.values()})) is None:
                return
            try:
                send = _prepared(delivery)
            except Exception as error:
                send = partial(_raise, error)
            if isinstance(send, str):
                outbox.close(delivery, Delivery.Status.DROPPED, send)
            else:
                self.under_way[self._threads.submit(send)] = delivery

    def record_finished(self) -> None:
        for attempt in [attempt for attempt in self.under_way if attempt.done()]:
            delivery = self.under_way[attempt]
            if error := attempt.exception():
                logger.error("Attempt %d at %s failed.", delivery.attempts, delivery, exc_info=error)
            result = Result(False, "The hub failed to send it; its log says why.") if error else attempt.result()
            if not result.is_sent:
                logger.warning("%s was not sent. %s", delivery, result.said)
            outbox.finish(delivery, result)
            del self.under_way[attempt]


def _prepared(delivery: Delivery) -> Callable[[], Result] | str:
    """A call that needs no database, or the reason to drop the delivery."""
    if delivery.kind == Delivery.Kind.LETTER:
        return partial(mail.send, *outbox.letter_of(delivery), delivery.uid)
    channel = Channel.objects.get(pk=delivery.channel_id or 0)
    if not channel.is_on and delivery.kind != Delivery.Kind.TEST:
        return "The channel was turned off."
    if (channel.member and not channel.member.user.is_active) or (channel.project and channel.project.deleted_at):
        return "There is no longer anyone to tell."
    if (message := composing.message_of(delivery, channel)) is None:
        return "There was nothing to tell."
    return partial(transports.BY_KIND[channel.kind].send, channel.destination, message)


def _raise(error: Exception) -> Result:
    raise error
