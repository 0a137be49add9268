"""When a project's events are sent on. They wait a little, so that an import or a storm gives one summary."""

from datetime import datetime, timedelta

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from apps.ingest.models import Piece, Upload
from apps.jobs import kinds
from apps.jobs.models import Job

# More alerts than this at once are one summary.
MAX_SINGLES = 3

QUIET = timedelta(seconds=3)
# Under steady traffic the hub is never idle, so this is the most that a lone event waits.
USUAL_WAIT = timedelta(seconds=30)
STORM_WAIT = timedelta(minutes=5)
IMPORT_WAIT = timedelta(minutes=30)
IMPORT_RUNS = 20

# These change which problem a run is in.
GROUPING = (kinds.BUILD_BASELINE.name, kinds.REGROUP_DUE.name)


def is_ready(team: int, project: int | None, count: int, oldest: datetime, newest: datetime) -> bool:
    now = timezone.now()
    if now - oldest > IMPORT_WAIT:
        return True
    if _is_importing(team, project, oldest):
        return False
    if count > MAX_SINGLES:
        return (
            now - newest > USUAL_WAIT
            or now - oldest > STORM_WAIT
            or (now - newest > 3 * QUIET and _is_idle(team, project))
        )
    return now - oldest > USUAL_WAIT or (now - newest > QUIET and _is_idle(team, project))


def follows_import(project: int | None, moment: datetime) -> bool:
    return _any_is_large(Upload.objects.filter(project=project or 0, created_at__range=(moment - IMPORT_WAIT, moment)))


def _any_is_large(uploads: QuerySet[Upload]) -> bool:
    return uploads.alias(runs=Count("pieces")).filter(runs__gte=IMPORT_RUNS).exists()


def _waiting(team: int, project: int | None) -> Q:
    return Q(team=team, state=Piece.State.QUEUED, upload__project=project)


def _is_importing(team: int, project: int | None, since: datetime) -> bool:
    """Only uploads from before the event count, or a sender of large batches would hold it back for good."""
    unfinished = Piece.objects.filter(_waiting(team, project), upload__created_at__lte=since).values("upload")
    return _any_is_large(Upload.objects.filter(pk__in=unfinished))


def _is_idle(team: int, project: int | None) -> bool:
    is_grouping = Job.objects.filter(kind__in=GROUPING, subject=project or 0).exists()
    return not (is_grouping or Piece.objects.filter(_waiting(team, project)).exists())
