"""Diagnoses that the hub makes. With an LLM, each call is one job in its lane, and a last job redacts and stores."""

from collections.abc import Sequence

from django.conf import settings
from django.db import transaction
from pydantic import BaseModel, Field

from apps.core import keys
from apps.core.errors import Refusal
from apps.diagnosis import locating, methods, results
from apps.diagnosis.models import Analysis
from apps.diagnosis.questions import Brief
from apps.fixes import fixes
from apps.fixes.drafts import FixDraft
from apps.fixes.overview import Overview, overviews
from apps.incidents import changes, diagnoses, privacy, storage
from apps.incidents.drafts import DiagnosisDraft, Method, Strict
from apps.incidents.models import Incident
from apps.jobs.models import UNFINISHED, Lane, Status
from apps.jobs.queue import JobKind
from apps.llm import budgets, client, dialogue
from apps.llm.errors import Failed, PromptTooLong
from apps.retrieval import context, search
from apps.teams.access import Actor
from apps.teams.models import Team, Visibility

METHODS = (Method.RULES, Method.MEMORY, *methods.SCRIPTS)

# Undiagnosed incidents teach nothing, so more are retrieved than are shown.
LESSON_CANDIDATES = 20

# When the model says that a prompt is too long, the room is halved, down to this many bytes.
MIN_ROOM = 6000


class Conditioning(Strict):
    suspects: bool = Field(True, description="Tell the model the locator's suspects.")
    lessons: bool = Field(True, description="Show it the causes and fixes of up to three similar incidents.")


class Work(BaseModel):
    """It waits sealed in this form, so a later release must still read it."""

    suspects: list[int]
    lessons: list[int]  # incidents, the most alike first
    room: int
    progress: dialogue.Progress = dialogue.Progress()


def start(
    actor: Actor,
    incident: Incident,
    method: Method,
    conditioning: Conditioning | None = None,
    lessons: Sequence[Overview] | None = None,
) -> Analysis:
    """`lessons` stand in for the retrieved ones. Asking for what is under way already returns that."""
    changes.require_may_add(actor, incident)
    uses_model, conditioning = method in methods.SCRIPTS, conditioning or Conditioning()
    if uses_model:
        budgets.require(actor.team)
    located = locating.locate(actor.team, storage.read_trajectory(incident))
    if lessons is None:
        lessons = lessons_for(actor.team, incident) if uses_model and conditioning.lessons else []
    is_private = any(map(_is_private, lessons)) or (method == Method.MEMORY and located.is_private)
    asked = {"team": actor.team, "method": method, "options": conditioning.model_dump() if uses_model else {}}
    with transaction.atomic():
        incident = changes.lock(incident)
        if under_way := incident.analyses.filter(**asked, status__in=UNFINISHED).first():
            return under_way
        analysis = incident.analyses.create(
            **asked,
            project=actor.only_project,
            author=actor.name,
            visibility=Visibility.TEAM if is_private else changes.default_layer_visibility(actor, incident),
            model=settings.LLM_MODEL if uses_model else "",
        )
        if not uses_model:
            _store(analysis, (results.of_rules if method == Method.RULES else results.of_memory)(located), None)
            return analysis
        shown = [lesson.incident.pk for lesson in lessons]
        analysis.shown.set(shown)
        suspects = [suspect.position for suspect in located.suspects] if conditioning.suspects else []
        room = (settings.LLM_CONTEXT_TOKENS - settings.LLM_REPLY_TOKENS) * client.BYTES_PER_TOKEN
        _save(analysis, Work(suspects=suspects, lessons=shown, room=room))
        ASK.enqueue(actor.team.pk, [analysis.pk])
    return analysis


def lessons_for(team: Team, incident: Incident) -> Sequence[Overview]:
    similar = search.search(team, incident, LESSON_CANDIDATES, collapse=True)
    return [result for result in similar if result.diagnosis and result.diagnosis.explains][: context.MAX_LESSONS]


def ask(analysis_id: int) -> None:
    """The row is not locked during the call, so deleting the incident need not wait for the model."""
    analysis = Analysis.objects.filter(pk=analysis_id, status__in=UNFINISHED).first()
    if analysis is None:
        return
    work, pause = _work(analysis), 0.0
    try:
        step = _resume(analysis, work)
        if isinstance(step, dialogue.Finished):
            FINISH.enqueue(analysis.team_id, [analysis.pk])
            return
        analysis.status, analysis.stage = Status.RUNNING, step.stage
        pause = dialogue.ask(analysis.team, analysis.method, step, work.progress)
    except (Failed, Refusal) as failure:
        if isinstance(failure, PromptTooLong) and work.room > MIN_ROOM:
            work.room = max(MIN_ROOM, work.room // 2)
        else:
            analysis.status, analysis.error = Status.FAILED, str(failure)
    _save(analysis, work)
    if not analysis.is_over:
        ASK.enqueue(analysis.team_id, [analysis.pk], pause)


def finish(analysis_id: int) -> None:
    locked = Incident.objects.select_for_update(of=["self"]).filter(analyses=analysis_id).first()
    analysis = Analysis.objects.filter(pk=analysis_id, status__in=UNFINISHED).first()
    if locked is None or analysis is None:
        return
    work = _work(analysis)
    try:
        step = _resume(analysis, work)
    except Failed as failure:
        _fail(analysis_id, str(failure))
        return
    assert isinstance(step, dialogue.Finished)
    events = storage.read_trajectory(analysis.incident).events
    _store(
        analysis,
        *results.of_model(Method(analysis.method), analysis.model, step.outcome, work.progress.exchanges, events),
    )


def _fail(analysis_id: int, error: str = "The hub failed in every attempt at it; its log says where.") -> None:
    unfinished = Analysis.objects.filter(pk=analysis_id, status__in=UNFINISHED)
    unfinished.update(status=Status.FAILED, error=error, sealed=None)


ASK = JobKind("ask_model", ask, _fail, lane=Lane.LLM)
FINISH = JobKind("store_analysis", finish, _fail)


def _is_private(lesson: Overview) -> bool:
    layers = [*lesson.fixes, *filter(None, [lesson.diagnosis])]
    return Visibility.TEAM in (lesson.incident.visibility, *(layer.visibility for layer in layers))


def _work(analysis: Analysis) -> Work:
    return Work.model_validate_json(keys.unseal(analysis.sealed or b""))


def _resume(analysis: Analysis, work: Work) -> dialogue.Question | dialogue.Finished[methods.Finding]:
    if not Incident.objects.visible_to(analysis.team).filter(pk=analysis.incident_id).exists():
        raise Failed("The incident is no longer shared with your team.")
    brief = Brief(storage.read_trajectory(analysis.incident), work.suspects, _lessons(analysis, work), work.room)
    return dialogue.resume(methods.SCRIPTS[Method(analysis.method)](brief), work.progress)


def _lessons(analysis: Analysis, work: Work) -> str:
    """Read anew for each call, since a lesson can be unshared, deleted or have text hidden while the analysis waits."""
    lessons = overviews(Incident.objects.visible_to(analysis.team).filter(pk__in=work.lessons), analysis.team)
    if len(lessons) < len(work.lessons) or any(map(_is_private, lessons)):
        analysis.visibility = Visibility.TEAM
    return context.block(sorted(lessons, key=lambda lesson: work.lessons.index(lesson.incident.pk)), analysis.team)


def _save(analysis: Analysis, work: Work) -> None:
    """By `update`, which does not bring back a row that was deleted during the call."""
    spent = work.progress.model_dump(include={"calls", "prompt_tokens", "completion_tokens", "cost"})
    sealed = None if analysis.is_over else keys.seal(work.model_dump_json().encode())
    state = {name: getattr(analysis, name) for name in ("status", "stage", "error", "visibility")}
    Analysis.objects.filter(pk=analysis.pk).update(**spent, **state, sealed=sealed)


def _store(analysis: Analysis, draft: DiagnosisDraft, fix: FixDraft | None) -> None:
    """The caller holds the incident's lock. What is made without a model holds only text that was redacted before."""
    actor = Actor.of_job(analysis.team, analysis.author, analysis.project)
    incident, visibility = analysis.incident, Visibility(analysis.visibility)
    if fix:
        privacy.stub_binary([draft, fix])
        privacy.redact([draft, fix], incident, actor)
    analysis.diagnosis = diagnoses.store(actor, incident, draft, visibility, uid=analysis.uid)
    if fix:
        fixes.store(actor, incident, fix, visibility, analysis.diagnosis)
    analysis.status, analysis.stage, analysis.sealed = Status.READY, "", None
    analysis.save(update_fields=["diagnosis", "status", "stage", "sealed"])
