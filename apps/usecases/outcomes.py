"""Saying what came of a run, before it arrives or long after."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from apps.core import keys, limits
from apps.core.errors import TooMany
from apps.incidents import privacy
from apps.runs import identity, review
from apps.runs.models import Run, WaitingOutcome
from apps.runs.outcomes import Outcome, Reason, Source
from apps.runs.shapes import Feedback, Word
from apps.teams import projects
from apps.teams.access import Actor
from apps.teams.models import Project
from apps.teams.rights import Right
from apps.usecases import filing
from apps.usecases.grouping import queue_incident
from apps.usecases.runs import lock_run

PAUSE_SECONDS = 3600


def word_of(feedback: Feedback) -> Word:
    reason = Reason(text=text) if (text := (feedback.reason or "").strip()) else None
    return Word(source=feedback.source, outcome=feedback.outcome, reason=reason, expected=feedback.expected)


@transaction.atomic
def judge_trace(actor: Actor, project: Project, trace_id: str, word: Word) -> Run | None:
    """For the latest run with this id. None if there is none yet: the word then waits for it."""
    actor.require(Right.WRITE, project)
    identity.lock(key := identity.key_of(project.pk, trace_id))
    if run := project.runs.filter(key=key).order_by("-pk").first():
        return judge_run(actor, run, word)
    projects.lock(project, shared=True)
    waiting = WaitingOutcome.objects.filter(project=project)
    if waiting[limits.MAX_BACKLOG_RUNS - 1 :].exists():
        limit = f"the limit of {limits.MAX_BACKLOG_RUNS:,}"
        raise TooMany(f"The outcomes that wait for their runs have reached {limit}; are the ids right?", PAUSE_SECONDS)
    privacy.stub_binary([word])
    waiting.create(project=project, key=key, author=actor.name, sealed=keys.seal(word.model_dump_json().encode()))
    return None


@transaction.atomic
def judge_run(actor: Actor, run: Run, word: Word) -> Run:
    """A failed outcome files the whole run, and any other withdraws it."""
    opened = lock_run(actor, run)
    if word.reason or word.expected is not None:
        privacy.redact_layers([word], opened.memory, actor)
    if word.source is Source.PERSON and opened.run.outcome == Outcome.UNKNOWN:
        opened.text.was_drawn = run.pk in review.drawn(opened.run.project)
    if opened.run.incident and (word.reason or word.expected is not None):
        queue_incident(opened.run.incident)
    opened.mark([(word, actor.name)])
    filing.follow_outcome(actor, opened)
    opened.save()
    return opened.run


def purge_waiting() -> None:
    WaitingOutcome.objects.filter(created_at__lt=timezone.now() - timedelta(limits.OUTCOME_WAIT_DAYS)).delete()
