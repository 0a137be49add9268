"""Diagnoses that the hub makes. With an LLM, each call is one job in its lane, and a last job redacts and stores."""

from django.conf import settings
from django.db import transaction
from pydantic import BaseModel, Field

from apps.core import keys
from apps.core.errors import Refusal
from apps.diagnosis import briefing, leads, methods, results
from apps.diagnosis.models import Analysis
from apps.fixes.drafts import FixDraft
from apps.incidents import privacy, storage
from apps.incidents.drafts import DiagnosisDraft, Method, Strict
from apps.incidents.models import Incident
from apps.jobs import kinds
from apps.jobs.models import UNFINISHED, Status
from apps.lessons import choosing, context, making
from apps.llm import budgets, dialogue
from apps.llm.errors import Failed, PromptTooLong
from apps.teams.access import Actor
from apps.teams.models import Visibility
from apps.teams.rights import Right
from apps.usecases.diagnoses import store_diagnosis
from apps.usecases.fixes import store_fix
from apps.usecases.locking import lock_to_add

METHODS = (Method.RULES, Method.MEMORY, *methods.SCRIPTS)

# When the model says that a prompt is too long, the room becomes half of that prompt, down to this many bytes.
MIN_ROOM = 6000


class Conditioning(Strict):
    suspects: bool = Field(True, description="Tell the model the locator's suspects.")
    lessons: bool = Field(True, description="Show it up to three lessons from incidents with the same fault.")
    runs: bool = Field(
        True,
        description="Tell it what was expected, the outcome's reason, and how passed runs differ. "
        "Only the incident's own team has these, and a diagnosis that drew on them is private.",
    )


class Work(BaseModel):
    """It waits sealed in this form, so a later release must still read it."""

    suspects: list[int]
    lessons: list[int]  # incidents, the most alike first
    room: int
    scores: dict[int, float] = {}  # of the lessons, by the incident that each is told by
    runs: bool = False
    progress: dialogue.Progress = dialogue.Progress()


def start_analysis(
    actor: Actor, incident: Incident, method: Method, conditioning: Conditioning | None = None
) -> Analysis:
    """Asking for what is under way already returns that."""
    actor.require(Right.WRITE)
    uses_model, conditioning = method in methods.SCRIPTS, conditioning or Conditioning()
    if uses_model:
        budgets.require(actor.team)
    lessons = choosing.for_incident(actor.team, incident) if uses_model and conditioning.lessons else []
    asked = {"team": actor.team, "method": method, "options": conditioning.model_dump() if uses_model else {}}
    with transaction.atomic():
        incident = lock_to_add(actor, incident.pk)
        if under_way := incident.analyses.filter(**asked, status__in=UNFINISHED).first():
            return under_way
        trajectory = storage.read_trajectory(incident)  # under the lock, since the leads quote steps
        located = leads.of_incident(actor.team, incident, trajectory)
        uses_suspects = method == Method.MEMORY or (uses_model and conditioning.suspects)
        drew_on_runs = uses_suspects and leads.draws_on_runs(located, trajectory)
        is_private = (
            any(lesson.is_private for lesson in lessons)
            or (method == Method.MEMORY and located.is_private)
            or drew_on_runs
        )
        analysis = incident.analyses.create(
            **asked,
            project=actor.only_project,
            author=actor.name,
            visibility=Visibility.TEAM if is_private else incident.default_visibility_for(actor.team),
            model=settings.LLM_MODEL if uses_model else "",
            suspects=[(suspect.position, suspect.probability) for suspect in located.suspects] if uses_model else [],
            drew_on_runs=drew_on_runs,
        )
        if not uses_model:
            _store(analysis, (results.of_rules if method == Method.RULES else results.of_memory)(located), None)
            return analysis
        shown = [pk for lesson in lessons for pk in lesson.sources]
        analysis.shown.set(shown)
        suspects = [suspect.position for suspect in located.suspects] if conditioning.suspects else []
        work = Work(suspects=suspects, lessons=shown, room=briefing.full_room(), runs=conditioning.runs)
        work.scores = {lesson.incident.pk: lesson.score for lesson in lessons if lesson.score is not None}
        _save(analysis, work)
        kinds.ASK_MODEL.enqueue(actor.team.pk, [analysis.pk])
    return analysis


def ask_model(analysis_id: int) -> None:
    """The row is not locked during the call, so deleting the incident need not wait for the model."""
    analysis = Analysis.objects.filter(pk=analysis_id, status__in=UNFINISHED).first()
    if analysis is None:
        return
    work, pause = _work(analysis), 0.0
    sent = work.room
    try:
        step = _resume(analysis, work)
        if isinstance(step, dialogue.Finished):
            kinds.STORE_ANALYSIS.enqueue(analysis.team_id, [analysis.pk])
            return
        analysis.status, analysis.stage = Status.RUNNING, step.stage
        sent = min(sent, len((step.instructions + step.prompt).encode()))
        pause = dialogue.ask(analysis.team, analysis.method, step, work.progress)
    except (Failed, Refusal) as failure:
        if isinstance(failure, PromptTooLong) and work.room > MIN_ROOM:
            work.room = max(MIN_ROOM, sent // 2)
        else:
            analysis.status, analysis.error = Status.FAILED, str(failure)
    _save(analysis, work)
    if not analysis.is_over:
        kinds.ASK_MODEL.enqueue(analysis.team_id, [analysis.pk], pause)


def store_answer(analysis_id: int) -> None:
    locked = Incident.objects.select_for_update(of=["self"]).filter(analyses=analysis_id).first()
    analysis = Analysis.objects.filter(pk=analysis_id, status__in=UNFINISHED).first()
    if locked is None or analysis is None:
        return
    work = _work(analysis)
    try:
        step = _resume(analysis, work)
    except Failed as failure:
        fail(analysis_id, str(failure))
        return
    assert isinstance(step, dialogue.Finished)
    events = storage.read_trajectory(analysis.incident).events
    _store(
        analysis,
        *results.of_model(Method(analysis.method), analysis.model, step.outcome, work.progress.exchanges, events),
    )


def fail(analysis_id: int, error: str = "The hub failed in every attempt at it; its log says where.") -> None:
    unfinished = Analysis.objects.filter(pk=analysis_id, status__in=UNFINISHED)
    unfinished.update(status=Status.FAILED, error=error, sealed=None)


def _work(analysis: Analysis) -> Work:
    return Work.model_validate_json(keys.unseal(analysis.sealed or b""))


def _resume(analysis: Analysis, work: Work) -> dialogue.Question | dialogue.Finished[methods.Finding]:
    if not Incident.objects.visible_to(analysis.team).filter(pk=analysis.incident_id).exists():
        raise Failed("The incident is no longer shared with your team.")
    incident, lessons = analysis.incident, _lessons(analysis, work)
    trajectory = storage.read_trajectory(incident)
    # Made anew for each call, so that what was hidden or deleted meanwhile is not sent.
    brief = briefing.brief(analysis.team, incident, trajectory, work.suspects, lessons, work.room, runs=work.runs)
    if brief.background.draws_on_runs:
        analysis.visibility, analysis.drew_on_runs = Visibility.TEAM, True
    return dialogue.resume(methods.SCRIPTS[Method(analysis.method)](brief), work.progress)


def _lessons(analysis: Analysis, work: Work) -> str:
    """Read anew for each call, since a lesson can be unshared, deleted or have text hidden while the analysis waits."""
    lessons = making.from_incidents(analysis.team, work.lessons, work.scores)
    still_seen = {pk for lesson in lessons for pk in lesson.sources}
    if still_seen != set(work.lessons) or any(lesson.is_private for lesson in lessons):
        analysis.visibility = Visibility.TEAM
    return context.block(lessons)


def _save(analysis: Analysis, work: Work) -> None:
    """By `update`, which does not bring back a row that was deleted or stopped during the call."""
    spent = work.progress.model_dump(include={"calls", "prompt_tokens", "completion_tokens", "cost"})
    sealed = None if analysis.is_over else keys.seal(work.model_dump_json().encode())
    state = {name: getattr(analysis, name) for name in ("status", "stage", "error", "visibility", "drew_on_runs")}
    Analysis.objects.filter(pk=analysis.pk, status__in=UNFINISHED).update(**spent, **state, sealed=sealed)


def _store(analysis: Analysis, draft: DiagnosisDraft, fix: FixDraft | None) -> None:
    """The caller holds the incident's lock. What is made without a model holds only text that was redacted before."""
    actor = Actor.of_job(analysis.team, analysis.author, analysis.project)
    incident, visibility = analysis.incident, Visibility(analysis.visibility)
    if fix:
        privacy.redact_layers([draft, fix], incident, actor)
    analysis.diagnosis = store_diagnosis(actor, incident, draft, visibility, uid=analysis.uid)
    if fix:
        store_fix(actor, incident, fix, visibility, analysis.diagnosis)
    analysis.status, analysis.stage, analysis.sealed = Status.READY, "", None
    analysis.save(update_fields=["diagnosis", "status", "stage", "sealed", "drew_on_runs"])
