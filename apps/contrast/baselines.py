"""Keeps each project's baseline in step with its runs."""

import functools
from collections.abc import Iterator
from datetime import datetime

from django.utils import timezone

from apps.contrast import baseline
from apps.contrast.models import StoredBaseline
from apps.runs import texts
from apps.runs.models import RunText
from apps.runs.outcomes import Outcome

MAX_PASSED, MAX_FAILED = 1000, 300
MAX_RUN_STEPS = 2000

# With fewer passed runs than this, runs with no outcome fill in. Most of those went well.
ENOUGH_PASSED = 300


def of_project(project_id: int) -> baseline.Baseline:
    current = StoredBaseline.objects.filter(project=project_id, version=baseline.VERSION)
    built_at = current.values_list("built_at", flat=True).first()
    return _load(project_id, built_at) if built_at else baseline.EMPTY


@functools.lru_cache(maxsize=16)
def _load(project_id: int, built_at: datetime) -> baseline.Baseline:
    stored = StoredBaseline.objects.filter(project=project_id).values_list("stored", flat=True).first()
    return baseline.Baseline.from_bytes(bytes(stored)) if stored else baseline.EMPTY


def rebuild(project_id: int) -> None:
    newest = RunText.objects.filter(project=project_id).order_by("-pk").values_list("pk", flat=True)
    passed = list(newest.filter(teaches=True, outcome=Outcome.PASSED)[:MAX_PASSED])
    unknown = newest.filter(outcome=Outcome.UNKNOWN, size__gt=0, probability__lt=0.5)
    passed += unknown[: max(0, ENOUGH_PASSED - len(passed))]
    failed = list(newest.filter(teaches=True, outcome=Outcome.FAILED)[:MAX_FAILED]) if passed else []
    built = baseline.build(_examples(passed + failed))
    fields = {"version": baseline.VERSION, "stored": built.to_bytes(), "passed": built.passed}
    StoredBaseline.objects.update_or_create(project_id=project_id, defaults={**fields, "built_at": timezone.now()})


def _examples(run_ids: list[int]) -> Iterator[baseline.Example]:
    rows = RunText.objects.filter(pk__in=run_ids, run__step_count__lte=MAX_RUN_STEPS).select_related("run__incident")
    for text in rows.order_by("pk").iterator(chunk_size=20):
        if (contents := texts.contents_of(text.run, text)) and contents.trajectory.events:
            yield baseline.Example(text.pk, contents.trajectory, Outcome(text.outcome))
