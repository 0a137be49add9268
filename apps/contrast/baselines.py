"""Keeps each project's baseline in step with its runs."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import QuerySet
from django.utils import timezone

from apps.contrast import baseline
from apps.contrast.models import StoredBaseline
from apps.core import locks, prepared
from apps.core.caching import latest_only
from apps.jobs.kinds import BUILD_BASELINE
from apps.runs import texts
from apps.runs.models import UNDECIDED, RunText
from apps.runs.outcomes import Outcome
from apps.teams.models import Project

MAX_PASSED, MAX_FAILED = 1000, 300
MAX_RUN_STEPS = 2000

# With fewer passed runs than this, runs with no outcome fill in. Most of those went well.
ENOUGH_PASSED = 300

DEBOUNCE_SECONDS = 5
FULL_BASELINE_LASTS = timedelta(hours=6)


def of_project(project_id: int) -> baseline.Baseline:
    row = _current.first(project_id)
    return _load(project_id, row.built_at) if row else baseline.EMPTY


@prepared.query
def _current(project_id: int) -> QuerySet[StoredBaseline]:
    return StoredBaseline.objects.filter(project=project_id, version=baseline.VERSION).defer("stored")


@latest_only(keys=16)
def _load(project_id: int, built_at: datetime) -> baseline.Baseline:
    stored = StoredBaseline.objects.filter(project=project_id).values_list("stored", flat=True).first()
    return baseline.Baseline.from_bytes(bytes(stored)) if stored else baseline.EMPTY


def queue(team_id: int, project_id: int) -> None:
    """After a run that it may hold has changed or gone."""
    if StoredBaseline.objects.filter(project=project_id, passed__gt=0).exists():
        BUILD_BASELINE.debounce(team_id, project_id, DEBOUNCE_SECONDS)


def queue_if_stale(project: Project) -> None:
    """Outcomes have it built along with the detector. This is for traffic that has none, and for a new version."""
    row = _current.first(project.pk)
    if row is None:
        is_stale = bool(_unknown_after(project, 0) or _any_passed(project))
    else:
        is_young = row.passed < ENOUGH_PASSED
        is_old = row.built_at < timezone.now() - FULL_BASELINE_LASTS
        is_stale = (is_young or is_old) and bool(_unknown_after(project, row.newest_run))
    if is_stale:
        BUILD_BASELINE.debounce(project.team_id, project.pk, DEBOUNCE_SECONDS)


def queue_stale() -> None:
    for project in Project.objects.filter(deleted_at=None):
        queue_if_stale(project)


def rebuild(project: Project) -> tuple[datetime | None, int]:
    """Returns when the one before it was built, and how many runs that did not fail this one has."""
    locks.lock("baseline", project.pk)  # so that an older one cannot overwrite a newer
    last_built = StoredBaseline.objects.filter(project=project).values_list("built_at", flat=True).first()
    started, newest = timezone.now(), _newest(project)
    newest_run, passed = newest.first() or 0, list(_passed(project)[:MAX_PASSED])
    passed += _unknown(project)[: max(0, ENOUGH_PASSED - len(passed))]
    failed = list(newest.filter(teaches=True, outcome=Outcome.FAILED)[:MAX_FAILED]) if passed else []
    built = baseline.build(_examples(passed + failed))
    fields = {"version": baseline.VERSION, "stored": built.to_bytes(), "passed": built.passed, "newest_run": newest_run}
    StoredBaseline.objects.update_or_create(project=project, defaults=fields | {"built_at": started})
    return last_built, built.passed


def _newest(project: Project) -> QuerySet[RunText, int]:
    return RunText.objects.filter(project=project).order_by("-pk").values_list("pk", flat=True)


def _passed(project: Project) -> QuerySet[RunText, int]:
    return _newest(project).filter(teaches=True, outcome=Outcome.PASSED)


def _unknown(project: Project) -> QuerySet[RunText, int]:
    return _newest(project).filter(UNDECIDED, size__gt=0, probability__lt=0.5)


@prepared.query
def _any_passed(project: Project) -> QuerySet[RunText, int]:
    return _passed(project)[:1]


@prepared.query
def _unknown_after(project: Project, run: int) -> QuerySet[RunText, int]:
    return _unknown(project).filter(pk__gt=run)[:1]


def _examples(run_ids: list[int]) -> Iterator[baseline.Example]:
    rows = RunText.objects.filter(pk__in=run_ids, run__step_count__lte=MAX_RUN_STEPS).select_related("run__incident")
    for text in rows.order_by("pk").iterator(chunk_size=20):
        if (contents := texts.contents_of(text.run, text)) and contents.trajectory.events:
            yield baseline.Example(text.pk, contents.trajectory, Outcome(text.outcome))
