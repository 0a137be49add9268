"""The cluster that talks to the LLM. It uses none of the hub's own models."""

from django.conf import settings
from django_q.conf import Conf

from apps.jobs.models import Lane
from errorhub.runtime import cluster


def main() -> None:
    # django-q2 chooses among its clusters' settings when it is imported, which was before the fork.
    Conf.CLUSTER_NAME = Lane.LLM.value
    for name, value in settings.Q_CLUSTER["ALT_CLUSTERS"][Lane.LLM].items():
        setattr(Conf, name.upper(), value)
    cluster.run(Lane.LLM)
