"""The main cluster and its schedules."""

import os

from django.db import transaction
from django_q.models import Schedule

from apps.core import locks
from apps.jobs.kinds import HOURLY
from apps.jobs.models import Lane
from apps.retrieval.index.spaces import switch_when_filled
from apps.usecases import upgrades
from errorhub.runtime import cluster
from errorhub.runtime.warm_up import load_models, load_shared_models, wait_for_database

# Someone is waiting for a page or a search, and nobody for a job.
NICENESS = 10


def main() -> None:
    os.nice(NICENESS)
    wait_for_database()
    _catch_up()
    load_shared_models()
    cluster.run(Lane.MAIN, on_tick=switch_when_filled, on_spawn=load_models)


@transaction.atomic
def _catch_up() -> None:
    locks.lock("starting workers")
    Schedule.objects.filter(func__startswith="apps.").exclude(name__in=HOURLY).delete()  # an earlier release's
    for function in HOURLY:
        Schedule.objects.get_or_create(name=function, func=function, schedule_type=Schedule.HOURLY)
    upgrades.catch_up()
