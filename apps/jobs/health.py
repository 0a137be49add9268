"""Whether queued work is being done."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Max
from django.utils import timezone

from apps.jobs.models import Job, Lane, Turn

# Longer than a hub takes to start and load its models.
STUCK_AFTER = timedelta(seconds=120)


@transaction.atomic
def is_stuck(lane: Lane) -> bool:
    """A job has long been due, none is running, and none has been started of late. A long queue alone is not stuck."""
    jobs, long_ago = Job.objects.filter(lane=lane), timezone.now() - STUCK_AFTER
    if not jobs.filter(due_at__lt=long_ago).exists():
        return False
    started = jobs.filter(attempts__gt=0)
    if len(started.select_for_update(skip_locked=True).values_list("pk")) < started.count():  # a running job is locked
        return False
    last = Turn.objects.filter(lane=lane).aggregate(last=Max("served_at"))["last"]
    return last is None or bool(last < long_ago)
