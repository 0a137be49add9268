"""Having the LLM judge a sample of a project's unknown runs.

Each call is one job in the model's lane, and a last job redacts and stores the answer. Locks come in one order: the
run, the rubric, its judgements.
"""

from contextlib import suppress
from datetime import timedelta
from typing import Annotated

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from pydantic import BaseModel, Field, StringConstraints

from apps.core import keys, limits
from apps.core.errors import Conflict, Invalid, Refusal
from apps.detection import rubric_prompt, rubrics, wording
from apps.detection.models import Judgement, Rubric
from apps.incidents.drafts import Strict
from apps.jobs import kinds
from apps.llm import budgets, client, dialogue
from apps.llm.errors import Failed, OverBudget, PromptTooLong
from apps.runs import texts
from apps.runs.models import DUE, Run
from apps.runs.outcomes import Outcome, Reason, Source
from apps.runs.shapes import Word
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Project, Team
from apps.teams.rights import Right
from apps.usecases import outcomes
from apps.usecases.runs import OpenRun, lock_run

State = Judgement.State

# Of a prompt, in bytes. The most keeps one long run from taking a large model's whole context out of the budget.
MOST_ROOM, LEAST_ROOM = 60_000, 6000

MAX_FAILED_CALLS = 5
PAUSE = timedelta(minutes=10)


class RubricChange(Strict):
    """What is left out stays as it is. Any change ends a pause."""

    text: Annotated[str, StringConstraints(strip_whitespace=True, max_length=4000)] | None = Field(
        None, description="What a run must do to pass."
    )
    share: float | None = Field(None, gt=0, le=1, description="Of the unknown runs that arrive.")
    on: bool | None = None


class Work(BaseModel):
    """It waits sealed in this form, so a later release must still read it."""

    room: int
    progress: dialogue.Progress = dialogue.Progress()


@transaction.atomic
def change_rubric(actor: Actor, project: Project, asked: RubricChange) -> Rubric:
    """For owners, since it sends the project's runs to the model and spends the team's budget."""
    actor.require(Right.CHANGE_PROJECT, project)
    project = projects.lock(project, shared=True)
    rubric, _ = Rubric.objects.select_for_update().get_or_create(project=project)
    given = {"text": asked.text, "share": asked.share, "is_on": asked.on}
    changes = {name: value for name, value in given.items() if value is not None and value != getattr(rubric, name)}
    if changes.get("is_on") and (need := rubrics.needs(project)):
        raise Conflict(need)
    if asked.text and "text" in changes:
        wording.require_clear_rubric(project, asked.text)
    for name, value in changes.items():
        setattr(rubric, name, value)
    if rubric.is_on and not rubric.text:
        raise Invalid("A rubric that is on needs text: say what a run must do to pass.")
    _forget_failures(rubric)
    rubric.save()
    if not rubric.is_on:
        project.judgements.filter(state__in=Judgement.UNFINISHED).delete()
    if changes:
        actor.record("project.rubric", project.slug, on=rubric.is_on, share=rubric.share, reworded="text" in changes)
    return rubric


def redact_rubric(project: Project, redact: wording.Redact) -> None:
    if (text := rubrics.rubric_of(project).text) and (redacted := redact([text])[0]) != text:
        Rubric.objects.filter(project=project, text=text).update(text=redacted)


def drop_waiting(project: Project) -> None:
    """For when the project begins to hide more than was hidden in the runs that wait."""
    project.judgements.filter(state=State.WAITING).delete()


def take_back(opened: OpenRun) -> None:
    """For a trace that has grown since the model read it."""
    run = opened.run
    run.project.judgements.filter(run_uid=run.uid).delete()
    if run.marks.get(Source.EVALUATOR, {}).get("by") == rubrics.AUTHOR:
        opened.mark([(Word(source=Source.EVALUATOR, outcome=Outcome.UNKNOWN), rubrics.AUTHOR)])


def draw(run: Run) -> None:
    """A run's key is a keyed digest, so it serves as the lot, and a trace that grows draws the same one."""
    project, lot = run.project, int(run.key[:8], 16) / 16**8
    if run.outcome != Outcome.UNKNOWN or rubrics.needs(project):
        return
    rubric = Rubric.objects.filter(project=project, is_on=True, share__gt=lot).defer("text").first()
    waiting = project.judgements.filter(state=State.WAITING)
    if rubric and not rubric.is_paused and not waiting[limits.MAX_RUBRIC_BACKLOG - 1 :].exists():
        kinds.ASK_RUBRIC.enqueue(project.team_id, [project.judgements.create(run_uid=run.uid).pk])


def ask_model(judgement_id: int) -> None:
    """Nothing is locked during the call, so nobody waits for the model."""
    waiting = Judgement.objects.filter(pk=judgement_id, state=State.WAITING)
    if (judgement := waiting.select_related("project__team").first()) is None:
        return
    project, work = judgement.project, _work(judgement)
    if (question := _question(judgement, work.room)) is None:
        waiting.delete()
        return
    try:
        _require_budget(project.team, question)
        pause = dialogue.ask(project.team, "rubric", question, work.progress)
    except Refusal as refusal:
        _count_failure(project, refusal.detail, pause_now=True)
        return
    except Failed as failure:
        if not isinstance(failure, PromptTooLong) or work.room <= LEAST_ROOM:
            _count_failure(project, str(failure))
            fail(judgement_id)
            return
        work.room, pause = max(LEAST_ROOM, work.room // 2), 0
    else:
        _count_call(project, work.progress)
    state = State.ANSWERED if work.progress.exchanges else State.WAITING
    # By `update`, which does not bring back a row that was dropped during the call.
    if waiting.update(state=state, sealed=keys.seal(work.model_dump_json().encode())):
        kind = kinds.STORE_JUDGEMENT if state is State.ANSWERED else kinds.ASK_RUBRIC
        kind.enqueue(project.team_id, [judgement_id], pause)


def store_answer(judgement_id: int) -> None:
    """A run that got an outcome meanwhile, from anyone, keeps it."""
    answered = Judgement.objects.filter(pk=judgement_id, state=State.ANSWERED)
    if (judgement := answered.select_related("project__team").first()) is None:
        return
    answer = _work(judgement).progress.exchanges[0].answer
    actor = Actor.of_job(judgement.project.team, rubrics.AUTHOR, judgement.project)
    with suppress(Conflict):  # the run or the project was deleted
        if run := _run_of(judgement):
            run = lock_run(actor, run).run
            is_current = answered.update(state=answer["outcome"], sealed=None)
            if is_current and run.outcome == Outcome.UNKNOWN and answer["outcome"] != State.CANNOT_TELL:
                reason = Reason(position=answer["step"], text=answer["reason"])
                outcomes.judge_run(actor, run, Word(source=Source.EVALUATOR, outcome=answer["outcome"], reason=reason))
    answered.delete()


def fail(judgement_id: int) -> None:
    unfinished = Judgement.objects.filter(pk=judgement_id, state__in=Judgement.UNFINISHED)
    unfinished.update(state=State.UNANSWERED, sealed=None)


def purge_judgements() -> None:
    """Their words stay on the runs."""
    Judgement.objects.filter(created_at__lt=timezone.now() - timedelta(rubrics.KEPT_DAYS)).delete()


def _run_of(judgement: Judgement) -> Run | None:
    return judgement.project.runs.filter(uid=judgement.run_uid).first()


def _work(judgement: Judgement) -> Work:
    if judgement.sealed:
        return Work.model_validate_json(keys.unseal(judgement.sealed))
    room = (settings.LLM_CONTEXT_TOKENS - settings.LLM_REPLY_TOKENS) * client.BYTES_PER_TOKEN
    return Work(room=min(room, MOST_ROOM))


def _question(judgement: Judgement, room: int) -> dialogue.Question | None:
    """Read anew for each call. None if the run no longer needs judging, or is about to be redacted again."""
    rubric, run = rubrics.rubric_of(judgement.project), _run_of(judgement)
    if not rubric.is_on or judgement.project.deleted_at or run is None or run.outcome != Outcome.UNKNOWN:
        return None
    text = texts.text_of(run)
    if text.rules_version == DUE or (contents := texts.contents_of(run, text)) is None:
        return None
    return rubric_prompt.question(rubric.text, contents.trajectory, texts.remarks_of(text).expected, room)


def _require_budget(team: Team, question: dialogue.Question) -> None:
    now = budgets.standing(team)
    if now.tokens_used + question.most_tokens > rubrics.SHARE_OF_BUDGET * now.monthly_tokens:
        raise OverBudget(
            f"Your team has used {now.tokens_used:,} of its {now.monthly_tokens:,} LLM tokens this month, and a rubric "
            f"leaves the last {1 - rubrics.SHARE_OF_BUDGET:.0%} to diagnoses. The operator can raise the budget with "
            "`errorhub budget`."
        )


def _count_call(project: Project, progress: dialogue.Progress) -> None:
    if progress.busy:
        _count_failure(project, "The model could not be reached, was too busy, or failed.")
    elif progress.complaints:
        _count_failure(project, f"The model's answer could not be used. {progress.complaints[-1]}")
    elif rubric := Rubric.objects.select_for_update().filter(project=project, failed_calls__gt=0).first():
        _forget_failures(rubric)
        rubric.save()


def _count_failure(project: Project, error: str, *, pause_now: bool = False) -> None:
    """A pause drops the runs that wait, and none is drawn during it, so no backlog meets the model afterwards."""
    if (rubric := Rubric.objects.select_for_update().filter(project=project).first()) is None:
        return
    rubric.error, rubric.error_at = error, timezone.now()
    rubric.failed_calls = min(rubric.failed_calls + 1, MAX_FAILED_CALLS)
    if pause_now or rubric.failed_calls == MAX_FAILED_CALLS:
        rubric.paused_until = rubric.error_at + PAUSE
        project.judgements.filter(state=State.WAITING).update(state=State.UNANSWERED, sealed=None)
    rubric.save()


def _forget_failures(rubric: Rubric) -> None:
    rubric.failed_calls, rubric.error, rubric.error_at, rubric.paused_until = 0, "", None, None
