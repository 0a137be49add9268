"""Explains a run by what its project has stored."""

import functools

from django.db.models import QuerySet

from apps.contrast import baseline, baselines, causes
from apps.contrast.findings import BrokenCheck, Explanation, FailedRun, ReadRun
from apps.core import prepared
from apps.detection import checks
from apps.incidents.models import Incident
from apps.incidents.shapes import Trajectory
from apps.runs import texts
from apps.runs.models import RunText
from apps.runs.outcomes import TEACHERS, Outcome
from apps.runs.shapes import Remarks
from apps.teams.models import Project


def in_project(project: Project, trajectory: Trajectory, remarks: Remarks | None = None) -> Explanation:
    """For the project's own team only, since runs, checks and outcomes never leave it."""
    remarks = remarks or Remarks()
    failed = FailedRun(
        trajectory,
        expected=remarks.expected,
        reasons=[reason for reason in remarks.explanations if reason.source in TEACHERS],
        broken_checks=[BrokenCheck(c.uid, c.rule.sentence, why) for c, why in checks.all_broken(project, trajectory)],
    )
    return causes.explain(failed, baselines.of_project(project.pk), reader(project))


def alone(trajectory: Trajectory) -> Explanation:
    """From the steps and nothing else, so whoever may see them may see this."""
    return causes.explain(FailedRun(trajectory), baseline.EMPTY, lambda run: None)


def remarks_of(incident: Incident) -> Remarks:
    """Of its latest failed run."""
    text = _latest_failed.first(incident)
    return texts.remarks_of(text) if text else Remarks()


@prepared.query
def _latest_failed(incident: Incident) -> QuerySet[RunText]:
    return RunText.objects.filter(run__incident=incident, outcome=Outcome.FAILED).only("remarks").order_by("-pk")[:1]


@prepared.query
def _text_of(project: Project, run: int) -> QuerySet[RunText]:
    return RunText.objects.filter(project=project, pk=run).select_related("run__incident")


def reader(project: Project) -> ReadRun:
    @functools.cache
    def read(run_id: int) -> Trajectory | None:
        text = _text_of.first(project, run_id)
        contents = text and texts.contents_of(text.run, text)
        return contents.trajectory if contents else None

    return read
