"""Fixes that the hub's LLM writes. Each call is one job in its lane, and a last job redacts and stores."""

from django.conf import settings
from django.db import transaction
from pydantic import BaseModel

from apps.branches.models import Arm, Branch
from apps.core import keys
from apps.core.errors import Conflict, Invalid, Refusal
from apps.diagnosis.briefing import full_room
from apps.fixes.drafts import FixDraft, Strategy
from apps.fixes.overview import overview
from apps.incidents import privacy
from apps.incidents.models import Incident
from apps.jobs import kinds
from apps.jobs.models import UNFINISHED, Status
from apps.llm import budgets, dialogue
from apps.llm.errors import Failed, PromptTooLong
from apps.recovery import sources
from apps.recovery.models import Recovery
from apps.teams.access import Actor
from apps.teams.models import Team, Visibility
from apps.teams.rights import Right
from apps.usecases.fixes import store_fix
from apps.usecases.locking import lock_incident, lock_to_add

# When the model says that a prompt is too long, the room is halved, down to this many bytes.
MIN_ROOM = 6000


class Undiagnosed(Conflict):
    code = "undiagnosed"

    def __init__(self) -> None:
        super().__init__("This strategy works from a diagnosis, and the incident has none. Run one, or write one.")


class Work(BaseModel):
    """It waits sealed in this form, so a later release must still read it."""

    room: int
    rerun: str | None = None  # the id of a branch, which is read in place of the incident's run
    progress: dialogue.Progress = dialogue.Progress()


@transaction.atomic
def start_recovery(actor: Actor, incident: Incident, strategy: Strategy, rerun: str | None = None) -> Recovery:
    """Asking for what is under way already returns that. `rerun` is a kept trial in which an earlier fix failed."""
    actor.require(Right.WRITE)
    incident = lock_to_add(actor, incident.pk)
    budgets.require(actor.team)
    if rerun is not None and _rerun(actor.team, incident, rerun) is None:
        raise Invalid(
            "rerun must be the id of your team's trace of a treatment trial on this incident, once it is ready."
        )
    for under_way in incident.recoveries.filter(team=actor.team, strategy=strategy, status__in=UNFINISHED):
        if _work(under_way).rerun == rerun:
            return under_way
    diagnosis = None
    if strategy == Strategy.DIAGNOSIS and (diagnosis := overview(incident, actor.team).diagnosis) is None:
        raise Undiagnosed
    recovery = incident.recoveries.create(
        team=actor.team,
        project=actor.only_project,
        author=actor.name,
        strategy=strategy,
        diagnosis=diagnosis,
        visibility=incident.default_visibility_for(actor.team),
        model=settings.LLM_MODEL,
        sealed=_sealed(Work(room=full_room(), rerun=rerun)),
    )
    kinds.ASK_RECOVERY.enqueue(actor.team.pk, [recovery.pk])
    return recovery


def ask_model(recovery_id: int) -> None:
    """The row is not locked during the call, so deleting the incident need not wait for the model."""
    unfinished = Recovery.objects.filter(pk=recovery_id, status__in=UNFINISHED)
    if (recovery := unfinished.first()) is None:
        return
    work, pause, error = _work(recovery), 0.0, ""
    try:
        step = _resume(recovery, work)
        if isinstance(step, dialogue.Finished):
            kinds.STORE_RECOVERY.enqueue(recovery.team_id, [recovery_id])
            return
        pause = dialogue.ask(recovery.team, f"recovery.{recovery.strategy}", step, work.progress)
    except (Failed, Refusal) as failure:
        if isinstance(failure, PromptTooLong) and work.room > MIN_ROOM:
            work.room = max(MIN_ROOM, work.room // 2)
        else:
            error = str(failure)
    spent = work.progress.model_dump(include={"calls", "prompt_tokens", "completion_tokens", "cost"})
    # By `update`, which does not bring back a row that was deleted or stopped during the call.
    is_wanted = unfinished.update(**spent, status=Status.RUNNING, visibility=recovery.visibility, sealed=_sealed(work))
    if error:
        fail(recovery_id, error)
    elif is_wanted:
        kinds.ASK_RECOVERY.enqueue(recovery.team_id, [recovery_id], pause)


def store_answer(recovery_id: int) -> None:
    unfinished = Recovery.objects.filter(pk=recovery_id, status__in=UNFINISHED)
    incident = lock_incident(unfinished.values_list("incident", flat=True).first() or 0)
    if incident is None or (recovery := unfinished.first()) is None:
        return
    try:
        step = _resume(recovery, _work(recovery))
    except Failed as failure:
        fail(recovery_id, str(failure))
        return
    assert isinstance(step, dialogue.Finished)
    actor = Actor.of_job(recovery.team, recovery.author, recovery.project)
    privacy.redact_layers([step.outcome], incident, actor)
    fix = store_fix(actor, incident, step.outcome, Visibility(recovery.visibility), recovery.diagnosis)
    unfinished.update(status=Status.READY, fix=fix, sealed=None)


def fail(recovery_id: int, error: str = "The hub failed in every attempt at it; its log says where.") -> None:
    unfinished = Recovery.objects.filter(pk=recovery_id, status__in=UNFINISHED)
    unfinished.update(status=Status.FAILED, error=error, sealed=None)


def _resume(recovery: Recovery, work: Work) -> dialogue.Question | dialogue.Finished[FixDraft]:
    rerun = _rerun(recovery.team, recovery.incident, work.rerun) if work.rerun else None
    if work.rerun and rerun is None:
        raise Failed("The trace of the rerun was deleted meanwhile.")
    prepared = sources.prepare(recovery, work.room, rerun)
    if prepared.is_private:
        recovery.visibility = Visibility.TEAM
    return dialogue.resume(prepared.script, work.progress)


def _rerun(team: Team, incident: Incident, uid: str) -> sources.Rerun | None:
    branch = Branch.objects.visible_to(team).of_incident(incident).filter(uid=uid, arm=Arm.TREATMENT).first()
    trajectory = branch.read_trajectory() if branch else None
    return sources.Rerun(trajectory, branch.experiment.fix.summary) if branch and trajectory else None


def _work(recovery: Recovery) -> Work:
    return Work.model_validate_json(keys.unseal(recovery.sealed or b""))


def _sealed(work: Work) -> bytes:
    return keys.seal(work.model_dump_json().encode())
