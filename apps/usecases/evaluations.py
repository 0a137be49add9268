"""Evaluations. Each step is one job: a few cases prepared, or one call of the model. `errorhub evaluate` takes the
same steps itself, so it needs no workers."""

import time

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from pydantic import Field

from apps.core import locks
from apps.core.errors import Conflict, Invalid, Refusal
from apps.evaluation import asking, planning, report
from apps.evaluation.models import Case, Evaluation, Trial
from apps.evaluation.planning import Options, Plan
from apps.evaluation.preparing import Preparer
from apps.incidents.drafts import Strict
from apps.incidents.models import Incident
from apps.jobs import kinds
from apps.llm import budgets
from apps.llm.errors import Failed, OverBudget
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.rights import Right

Status = Evaluation.Status

# A job prepares cases for this long after its first, which also reads the locator's training cases.
PREPARING_SECONDS = 5

PREPARED = ["is_prepared", "agents_steps", "duplicates", "cluster", "first_symptom", "suspects", "probabilities"]
SPENT = ["calls", "tokens", "cost"]


class Resumption(Strict):
    max_tokens: int | None = Field(None, ge=1, le=planning.MAX_TOKENS, description="A new limit, with those used.")


def plan_evaluation(actor: Actor, options: Options) -> Plan:
    """Changes nothing, and calls no model."""
    project = projects.find(options.project, actor.team) if options.project else None
    if options.project and (project is None or project.team_id != actor.team.pk):
        raise Invalid("Your team has no such project. Name it as TEAM/PROJECT.")
    return planning.plan(actor.team, project, options)


def start_evaluation(actor: Actor, options: Options, *, by_workers: bool = True) -> Evaluation:
    """Without `by_workers`, the caller calls `advance` until it ends."""
    actor.require(Right.WRITE)
    plan = plan_evaluation(actor, options)
    if not plan.fits_budget:
        raise OverBudget(
            f"It would take about {plan.tokens:,} tokens, and your team has {plan.tokens_left:,} left this month. Ask "
            "for fewer cases, or have the operator raise the budget with `errorhub budget`."
        )
    with transaction.atomic():
        _require_no_other(actor)
        evaluation = actor.team.evaluations.create(
            **options.model_dump(include={"method", "suspects", "runs", "leave_out"}),
            project=plan.project,
            author=actor.name,
            model=plan.model,
            lessons=list(plan.lessons),
            commonest_step=plan.commonest_step,
            estimated_tokens=plan.tokens,
            max_tokens=plan.max_tokens,
        )
        planned = Incident.objects.filter(pk__in=[case.incident_id for case in plan.cases]).order_by("pk")
        still_there = set(planned.select_for_update(no_key=True).values_list("pk", flat=True))
        cases = [case for case in plan.cases if case.incident_id in still_there]
        for case in cases:
            case.evaluation = evaluation
        Case.objects.bulk_create(cases)
        Trial.objects.bulk_create(Trial(case=case, lessons=kind) for case in cases for kind in plan.lessons)
        actor.record("evaluation.started", evaluation.uid, method=options.method, max_tokens=plan.max_tokens)
        if by_workers:
            _queue(evaluation)
    return evaluation


@transaction.atomic
def stop_evaluation(actor: Actor, evaluation: Evaluation) -> Evaluation:
    evaluation = _lock(actor, evaluation)
    if evaluation.is_running:
        _stop(evaluation, "It was asked to stop.")
        actor.record("evaluation.stopped", evaluation.uid)
    return evaluation


@transaction.atomic
def resume_evaluation(
    actor: Actor, evaluation: Evaluation, asked: Resumption, *, by_workers: bool = True
) -> Evaluation:
    """It also asks again for the diagnoses to which no reply came. A bad answer stands, or retries would flatter."""
    actor.require(Right.WRITE)
    _require_no_other(actor, evaluation)
    evaluation = _lock(actor, evaluation)
    if not (evaluation.is_running or report.can_resume(evaluation)):
        raise Conflict("The evaluation is complete, so there is nothing to resume.")
    if evaluation.model:
        budgets.require(actor.team)
        _require_same_model(evaluation)
    _start_over(evaluation.trials.filter(got_no_reply=True))
    evaluation.status, evaluation.message = Status.RUNNING, ""
    evaluation.max_tokens = asked.max_tokens or evaluation.max_tokens
    evaluation.save(update_fields=["status", "message", "max_tokens"])
    actor.record("evaluation.resumed", evaluation.uid, max_tokens=evaluation.max_tokens)
    if by_workers and not any(kind.jobs().filter(subject=evaluation.pk).exists() for kind in _KINDS):
        _queue(evaluation)
    return evaluation


@transaction.atomic
def delete_evaluation(actor: Actor, evaluation: Evaluation) -> None:
    evaluation = _lock(actor, evaluation)
    actor.record("evaluation.deleted", evaluation.uid)
    evaluation.delete()


@transaction.atomic
def advance(evaluation_id: int) -> float | None:
    """Takes one step. Returns the seconds to wait before the next, or None if there is none.

    The row is locked only once the slow part is over, so stopping or deleting need not wait for the model.
    """
    locks.lock("evaluation", evaluation_id)  # a command and a worker may both be at it
    found = Evaluation.objects.filter(pk=evaluation_id)
    evaluation, pause = found.select_related("team").first(), 0.0
    if evaluation and evaluation.is_running:
        if evaluation.cases.filter(is_prepared=False).exists():
            _prepare(evaluation)
        elif trial := evaluation.trials.filter(is_done=False).select_related("case__incident__project").first():
            pause = _ask(evaluation, trial)
    evaluation = found.select_for_update().first()
    if evaluation is None:
        return None
    if not evaluation.is_running:
        _drop_unfinished(evaluation)
        return None
    if evaluation.cases.filter(is_prepared=False).exists() or evaluation.trials.filter(is_done=False).exists():
        return pause
    found.update(status=Status.READY)
    return None


def take_step(evaluation_id: int) -> None:
    """The job."""
    if (pause := advance(evaluation_id)) is not None:
        _queue(Evaluation.objects.get(pk=evaluation_id), pause)


def give_up(evaluation_id: int) -> None:
    if evaluation := Evaluation.objects.select_for_update().filter(pk=evaluation_id, status=Status.RUNNING).first():
        _stop(evaluation, "The hub failed in every attempt at its next step; its log says where.")


_KINDS = (kinds.PREPARE_EVALUATION, kinds.ASK_FOR_EVALUATION)


def _queue(evaluation: Evaluation, pause: float = 0) -> None:
    is_prepared = not evaluation.cases.filter(is_prepared=False).exists()
    kind = kinds.ASK_FOR_EVALUATION if is_prepared and evaluation.model else kinds.PREPARE_EVALUATION
    kind.enqueue(evaluation.team_id, [evaluation.pk], pause)


def _prepare(evaluation: Evaluation) -> None:
    waiting = evaluation.cases.filter(is_prepared=False).select_related("incident__project").prefetch_related("trials")
    preparer, cases, deadline = Preparer(evaluation), list[Case](), None
    for case in waiting.iterator(chunk_size=20):
        preparer.prepare(case, case.trials.all())
        cases.append(case)
        deadline = deadline or time.monotonic() + PREPARING_SECONDS
        if time.monotonic() >= deadline:
            break
    if Evaluation.objects.select_for_update().filter(pk=evaluation.pk).first():
        trials = [trial for case in cases for trial in case.trials.all()]
        Trial.objects.bulk_update(trials, ["sources", "scores", "lesson_count"])
        Case.objects.bulk_update(cases, PREPARED)


def _ask(evaluation: Evaluation, trial: Trial) -> float:
    """It saves by `update`, which does not bring back a row that was deleted during the call."""
    found = Evaluation.objects.filter(pk=evaluation.pk)
    try:
        _require_same_model(evaluation)
        pause = asking.take_step(evaluation, trial)
    except (Failed, Refusal) as obstacle:
        found.filter(status=Status.RUNNING).update(status=Status.STOPPED, message=str(obstacle))
        return 0
    found.update(**{name: getattr(evaluation, name) for name in SPENT})
    Trial.objects.bulk_update([trial], [*SPENT, "is_done", "position", "error", "got_no_reply", "sealed"])
    return pause


def _lock(actor: Actor, evaluation: Evaluation) -> Evaluation:
    actor.require(Right.WRITE)
    if found := actor.team.evaluations.select_for_update().filter(pk=evaluation.pk).first():
        return found
    raise Conflict("The evaluation was deleted a moment ago.")


def _require_no_other(actor: Actor, own: Evaluation | None = None) -> None:
    """One at a time, so that a form sent twice is not paid for twice."""
    locks.lock("evaluations", actor.team.pk)
    if other := actor.team.evaluations.filter(status=Status.RUNNING).exclude(pk=own.pk if own else 0).first():
        raise Conflict(f"Your team's evaluation {other.uid} is still running. Wait for it, or stop it.")


def _require_same_model(evaluation: Evaluation) -> None:
    if evaluation.model != settings.LLM_MODEL:
        raise Conflict(
            f"The evaluation began with {evaluation.model}, and the hub now has {settings.LLM_MODEL or 'no LLM'}. "
            "Start a new one."
        )


def _stop(evaluation: Evaluation, message: str) -> None:
    evaluation.status, evaluation.message = Status.STOPPED, message
    evaluation.save(update_fields=["status", "message"])
    _drop_unfinished(evaluation)


def _drop_unfinished(evaluation: Evaluation) -> None:
    """A stopped evaluation may lie for months, and its answers may quote text that is hidden meanwhile."""
    _start_over(evaluation.trials.filter(is_done=False))


def _start_over(trials: QuerySet[Trial]) -> None:
    trials.update(is_done=False, error="", got_no_reply=False, sealed=None, calls=0, tokens=0, cost=None)
