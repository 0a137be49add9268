"""Letting go of runs: their steps after the project's window, and their rows when they are deleted."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, QuerySet, Sum, Window
from django.db.models.functions import RowNumber
from django.utils import timezone

from apps.contrast import baselines
from apps.core import limits
from apps.incidents.models import Incident
from apps.jobs import kinds
from apps.runs.models import Run, RunText
from apps.teams.access import Actor
from apps.teams.models import Project
from apps.usecases import filing
from apps.usecases.incidents import erase_incidents, erase_runs
from apps.usecases.runs import lock_run

BATCH = 2000
INCIDENT_BATCH = 20

# What stays past the window, for learning.
SAMPLE_RUNS, SAMPLE_DAYS, SAMPLE_SHARE_OF_BUDGET = 500, 180, 0.1


@transaction.atomic
def delete_run(actor: Actor, run: Run) -> None:
    """It leaves the counts too. An incident that has no other run goes with it."""
    opened = lock_run(actor, run)
    incident = opened.run.incident
    if incident and incident.runs.count() == 1:
        erase_incidents([incident], uncount=True)
        actor.record("incident.deleted", incident.uid)
    else:
        filing.withdraw(actor, opened)
    erase_runs(Run.objects.filter(pk=run.pk), uncount=True)
    baselines.queue(run.team_id, run.project_id)
    actor.record("run.deleted", run.uid)


def queue_projects() -> None:
    for project in Project.objects.filter(deleted_at=None):
        kinds.THIN_RUNS.debounce(project.team_id, project.pk, 0)


def thin(project_id: int) -> None:
    """A batch of each kind of work. The counts stay."""
    if (project := Project.objects.filter(pk=project_id).first()) is None:
        return
    incidents = list(_withdrawn(project).select_for_update(of=["self"]).order_by("pk")[:INCIDENT_BATCH])
    erase_incidents(incidents)
    steps, rows = _steps_to_drop(project), _rows_to_drop(project)
    project.run_texts.filter(pk__in=steps, size__gt=0).delete()
    erase_runs(Run.objects.filter(pk__in=rows, occurrence_id=None))
    if len(incidents) == INCIDENT_BATCH or BATCH in (len(steps), len(rows)):
        kinds.THIN_RUNS.enqueue(project.team_id, [project.pk])


def _window(project: Project) -> datetime:
    return timezone.now() - timedelta(project.run_days if project.keep_runs else 0)


def _withdrawn(project: Project) -> QuerySet[Incident]:
    """Those on which nobody wrote. Each has a day at least, so that a mistaken outcome can be undone."""
    old = project.incidents.filter(withdrawn_at__lt=min(_window(project), timezone.now() - timedelta(1)))
    return old.exclude(diagnoses__isnull=False).exclude(fixes__isnull=False).exclude(notes__isnull=False)


def _rows_to_drop(project: Project) -> list[int]:
    """A filed run stays as long as its incident."""
    if not project.retention_days:
        return []
    cutoff = timezone.now() - timedelta(project.retention_days)
    old = project.runs.filter(created_at__lt=cutoff, happened_at__lt=cutoff, occurrence_id=None)
    return list(old.values_list("pk", flat=True)[:BATCH])


def _steps_to_drop(project: Project) -> list[int]:
    kept, budget = project.run_texts.filter(size__gt=0), project.run_budget_mb * limits.MB
    used = kept.annotate(used=Window(Sum("size"), order_by=["-created_at", "-pk"])).order_by("-created_at")
    past_budget = used.filter(used__gt=budget * (1 - SAMPLE_SHARE_OF_BUDGET)).values_list("created_at", flat=True)
    old = kept.filter(created_at__lte=max([_window(project), *past_budget[:1]]))
    sample = _sample(old, budget * SAMPLE_SHARE_OF_BUDGET) if project.keep_runs else []
    return list(old.exclude(pk__in=sample).values_list("pk", flat=True)[:BATCH])


def _sample(old: QuerySet[RunText], room: float) -> Sequence[int]:
    """Each kind of run takes a place in turn, so that the rare ones stay. Runs with an outcome teach more."""
    turn = Window(RowNumber(), partition_by=["teaches", "shape"], order_by=F("pk").desc())
    candidates = old.filter(created_at__gte=timezone.now() - timedelta(SAMPLE_DAYS)).annotate(turn=turn)
    sample = []
    for pk, size in candidates.order_by("-teaches", "turn", "-pk").values_list("pk", "size")[:SAMPLE_RUNS]:
        if size <= room:
            sample.append(pk)
            room -= size
    return sample
