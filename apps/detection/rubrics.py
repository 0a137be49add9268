"""A project's rubric as its team sees it: whether it is at work, and what it has said of late."""

from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.db.models import Count

from apps.core import limits
from apps.detection.models import Judgement, Rubric
from apps.llm import budgets
from apps.runs.outcomes import Source
from apps.runs.overview import RunOverview, overviews
from apps.teams.models import Project

# The author of its words. No person or token can have this name.
AUTHOR = "the rubric"

# A rubric spends unattended, so it leaves the rest of the team's month to diagnoses.
SHARE_OF_BUDGET = 0.8

KEPT_DAYS = 30
LATEST = 10

State = Judgement.State

NO_MODEL = (
    "This hub has no LLM. Its operator can set ERRORHUB_LLM_MODEL to a litellm model name, with ERRORHUB_LLM_API_KEY "
    "or ERRORHUB_LLM_API_BASE. Checks work without one."
)
NO_STEPS = "The project does not keep the steps of runs that did not fail, so the model would have nothing to read."


@dataclass(frozen=True)
class Judged:
    seen: RunOverview
    outcome: str
    at: datetime
    position: int | None
    reason: str | None  # while its word stands


@dataclass(frozen=True)
class Standing:
    rubric: Rubric
    needs: str | None
    counts: dict[str, int]
    latest: list[Judged]
    budget: budgets.Standing | None

    @property
    def is_full(self) -> bool:
        return self.counts[State.WAITING] >= limits.MAX_RUBRIC_BACKLOG


def rubric_of(project: Project) -> Rubric:
    return Rubric.objects.filter(project=project).first() or Rubric(project=project)


def needs(project: Project) -> str | None:
    """What keeps any rubric from working."""
    return NO_MODEL if not settings.LLM_MODEL else None if project.keep_runs else NO_STEPS


def standing(project: Project) -> Standing:
    counts = dict.fromkeys(State.values, 0) | dict(project.judgements.values_list("state").annotate(Count("pk")))
    counts[State.WAITING] += counts.pop(State.ANSWERED)
    budget = budgets.standing(project.team) if settings.LLM_MODEL else None
    return Standing(rubric_of(project), needs(project), counts, _latest(project), budget)


def _latest(project: Project) -> list[Judged]:
    answered = project.judgements.filter(state__in=[State.PASSED, State.FAILED, State.CANNOT_TELL])
    rows = list(answered.order_by("-pk")[:LATEST])
    runs = {seen.run.uid: seen for seen in overviews(list(project.runs.filter(uid__in=[r.run_uid for r in rows])))}
    latest = []
    for row in rows:
        if seen := runs.get(row.run_uid):
            own = [(m.position, m.reason) for m in seen.marks if (m.source, m.by) == (Source.EVALUATOR, AUTHOR)]
            latest.append(Judged(seen, row.state, row.created_at, *(own[0] if own else (None, None))))
    return latest
