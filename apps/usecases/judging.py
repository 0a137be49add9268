"""The hub's own reading of a run that came without an outcome."""

from apps.detection import checks, errors, training
from apps.detection.detector import Model
from apps.incidents.shapes import Trajectory
from apps.jobs import kinds
from apps.runs import review, texts
from apps.runs.models import RunText
from apps.runs.outcomes import Outcome, Reason, Source
from apps.runs.shapes import Remarks, Word
from apps.teams.access import HUB
from apps.teams.models import Project
from apps.usecases import rubrics
from apps.usecases.runs import OpenRun

# After training, so many of the newest and of the likeliest unknown runs get a new probability.
SCORED_AGAIN = 200


def may_fail(project: Project, trajectory: Trajectory) -> bool:
    """Whether `judge` could file the run. It stores nothing, so the run need not be redacted."""
    if project.file_above is not None:
        return True
    return errors.unrecovered(trajectory) is not None or checks.may_break(project, trajectory)


def judge(opened: OpenRun, redacted: Trajectory) -> None:
    project = opened.run.project
    probability = _score(training.model_of(project), redacted, opened.text, opened.remarks)
    is_likely = project.file_above is not None and probability >= project.file_above
    suspicion = Reason(text=f"Its probability of failure, {probability:.0%}, reaches the project's threshold.")
    reasons = {
        Source.CHECK: checks.broken(project, redacted),
        Source.ERRORS: errors.unrecovered(redacted),
        Source.DETECTOR: suspicion if is_likely else None,
    }
    opened.mark(
        (Word(source=source, outcome=Outcome.FAILED if reason else Outcome.UNKNOWN, reason=reason), HUB)
        for source, reason in reasons.items()
    )
    if opened.before is None:
        rubrics.draw(opened.run)
    elif opened.before.digest != opened.run.digest:
        rubrics.take_back(opened)
        rubrics.draw(opened.run)


def score_again(project_id: int) -> None:
    """It files nothing: a threshold applies to a run as it arrives."""
    if (project := Project.objects.filter(pk=project_id).first()) is None:
        return
    model, waiting = training.model_of(project), review.waiting(project)
    ids = {
        pk
        for order in ("-pk", "-probability")
        for pk in waiting.order_by(order).values_list("pk", flat=True)[:SCORED_AGAIN]
    }
    scored = []
    for pk in sorted(ids):
        if (text := waiting.filter(pk=pk).first()) and (contents := texts.contents_of(text.run, text)):
            unchanged = RunText.objects.filter(pk=pk, remarks=text.remarks, size=text.size)
            _score(model, contents.trajectory, text, remarks := texts.remarks_of(text))
            texts.set_remarks(text, remarks)
            scored.append((unchanged, text.probability, text.remarks))
    for unchanged, probability, remarks in scored:  # at the end, so that no reviewer waits for a lock meanwhile
        unchanged.update(probability=probability, remarks=remarks)
    kinds.BUILD_BASELINE.debounce(project.team_id, project_id, 0)


def _score(model: Model, trajectory: Trajectory, text: RunText, remarks: Remarks) -> float:
    suspicion = model.judge(trajectory)
    text.probability, remarks.suspicions = suspicion.probability, suspicion.reasons
    return suspicion.probability
