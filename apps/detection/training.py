"""Keeps each project's detector in step with its outcomes."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from apps.core import locks, prepared
from apps.core.caching import latest_only
from apps.detection import detector
from apps.detection.models import Detector
from apps.incidents.shapes import Trajectory
from apps.jobs.kinds import BUILD_BASELINE, SCORE_AGAIN, TRAIN_DETECTOR
from apps.runs import review, texts
from apps.runs.models import RunText
from apps.runs.outcomes import Outcome
from apps.teams.models import Project

DEBOUNCE_SECONDS = 2
MAX_RUNS_OF_AN_OUTCOME = 500
MAX_RUN_STEPS = 2000
RUNS_FOR_A_RATE = 10_000

# Up to here every outcome trains it again. Then it takes a tenth more of them, or a day.
EAGER_OUTCOMES = 300

COUNT = f"""
    INSERT INTO {Detector._meta.db_table} AS d (project_id, has_passes, version, outcomes, outcomes_at_training)
    VALUES ($1, $2, 0, 1, 0) ON CONFLICT (project_id)
    DO UPDATE SET outcomes = d.outcomes + 1, has_passes = d.has_passes OR excluded.has_passes
    RETURNING has_passes, outcomes, outcomes_at_training
"""


def model_of(project: Project) -> detector.Model:
    trained_at = _trained_at.first(project)
    return _load(project.pk, trained_at) if trained_at else detector.UNTRAINED


@prepared.query
def _trained_at(project: Project) -> QuerySet[Detector, datetime | None]:
    return Detector.objects.filter(project=project, version=detector.VERSION).values_list("trained_at", flat=True)


@latest_only(keys=16)
def _load(project_id: int, trained_at: datetime) -> detector.Model:
    stored = Detector.objects.filter(project=project_id).values_list("stored", flat=True).first()
    return detector.Model.from_bytes(bytes(stored)) if stored else detector.UNTRAINED


def count_outcome(project: Project, outcome: str) -> None:
    [(has_passes, outcomes, known)] = prepared.execute(COUNT, project.pk, outcome == Outcome.PASSED)
    if has_passes and (outcomes <= EAGER_OUTCOMES or 10 * outcomes >= 11 * known):
        TRAIN_DETECTOR.debounce(project.team_id, project.pk, DEBOUNCE_SECONDS)


def queue(team_id: int, project_id: int) -> None:
    if Detector.objects.filter(project=project_id, has_passes=True).exists():
        TRAIN_DETECTOR.debounce(team_id, project_id, DEBOUNCE_SECONDS)


def queue_stale() -> None:
    is_behind = Q(outcomes__gt=F("outcomes_at_training"), trained_at__lt=timezone.now() - timedelta(1))
    stale = Detector.objects.filter(is_behind | ~Q(version=detector.VERSION), has_passes=True)
    for team_id, project_id in stale.values_list("project__team", "project"):
        queue(team_id, project_id)


def train(project_id: int) -> None:
    locks.lock("detector", project_id)  # so that an older model cannot overwrite a newer
    row = Detector.objects.filter(project=project_id).select_related("project").defer("stored").first()
    if row is None:
        return
    taught = RunText.objects.filter(project=project_id, teaches=True).order_by("-pk").values_list("pk", flat=True)
    passed, failed = (list(taught.filter(outcome=o)[:MAX_RUNS_OF_AN_OUTCOME]) for o in (Outcome.PASSED, Outcome.FAILED))
    model = detector.Model(len(passed), len(failed))
    if min(len(passed), len(failed)) >= detector.FEWEST:  # or reading the runs would be wasted
        model = detector.train(_examples(passed + failed), _failure_rate(taught, len(passed), len(failed)))
    fields = {"version": detector.VERSION, "trained_at": timezone.now(), "outcomes_at_training": row.outcomes}
    Detector.objects.filter(project=project_id).update(stored=model.to_bytes(), **fields)
    # The baseline is drawn from the same runs, and from the unknown ones that look fine once they are scored again.
    following = SCORE_AGAIN if review.waiting(row.project).exists() else BUILD_BASELINE
    following.debounce(row.project.team_id, project_id, 0)


def _failure_rate(taught: QuerySet[RunText, int], passed: int, failed: int) -> float | None:
    """Needed once the commoner outcome has been cut short, which would make the rarer one look common."""
    if MAX_RUNS_OF_AN_OUTCOME not in (passed, failed):
        return None
    latest = list(taught.values_list("outcome", flat=True)[:RUNS_FOR_A_RATE])
    return latest.count(Outcome.FAILED) / len(latest)


def _examples(run_ids: list[int]) -> Iterator[tuple[Trajectory, bool]]:
    rows = RunText.objects.filter(pk__in=run_ids, run__step_count__lte=MAX_RUN_STEPS).select_related("run__incident")
    for text in rows.order_by("pk").iterator(chunk_size=20):
        if (contents := texts.contents_of(text.run, text)) and contents.trajectory.events:
            yield contents.trajectory, text.outcome == Outcome.FAILED
