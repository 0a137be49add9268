"""The django-q2 cluster, and the timer that wakes it for retries and for tasks that were lost."""

import logging
import time

import django
from django.db import DatabaseError, InterfaceError, connection

from errorhub.runtime.children import die_with_supervisor
from errorhub.runtime.warm_up import load_models

WAKE_SECONDS = 2

HOURLY = ["apps.ingest.uploads.purge_held"]

logger = logging.getLogger("errorhub.workers")


def main() -> None:
    # These need Django set up.
    from django_q.cluster import Cluster
    from django_q.models import Schedule
    from django_q.signals import post_spawn

    from apps.jobs.runner import wake_if_needed

    for function in HOURLY:
        if not Schedule.objects.filter(name=function).exists():
            Schedule.objects.create(name=function, func=function, schedule_type=Schedule.HOURLY)
    connection.close()  # forked processes must not share it

    post_spawn.connect(load_models)
    cluster = Cluster()
    cluster.start()
    while cluster.sentinel.is_alive():
        try:
            wake_if_needed()
        except (DatabaseError, InterfaceError):
            logger.warning("The database does not answer.")
            connection.close()
        time.sleep(WAKE_SECONDS)


if __name__ == "__main__":
    die_with_supervisor()
    django.setup()
    main()
