"""An induction as jobs. With an LLM it abstracts, clusters and names in turn; if the LLM fails, it goes on without."""

import random
from datetime import timedelta
from typing import Literal

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from pydantic import BaseModel

from apps.core import keys, locks
from apps.core.errors import Refusal
from apps.core.types import Json
from apps.incidents import privacy
from apps.incidents.groups import Category
from apps.jobs import kinds
from apps.jobs.models import UNFINISHED, Status
from apps.llm import dialogue
from apps.llm.errors import Failed
from apps.retrieval.features.embedding import Vectors, embed
from apps.retrieval.index import spaces
from apps.taxonomy import category_names, causes, classifier, naming, prompts, proposals, unconfirmed
from apps.taxonomy.models import Induction
from apps.teams.access import Actor
from apps.teams.models import Team
from apps.teams.rights import Right
from apps.usecases.categories import lock_categories

MIN_CAUSES = 8
MAX_ABSTRACTS = 300
NAMED_FROM = 8

# Proposals are clustered anew once there are this many times more causes, or fewer, than when they last were.
AFRESH_FACTOR = 1.5

TOO_FEW = (
    "Finding categories takes {needed} diagnosed incidents, and there are {found}. "
    "Three incidents in which the hub itself finds the same kind of mistake would do too."
)
ONLY_UNCONFIRMED = (
    "These come from the causes that the hub found by itself, which nobody has confirmed. "
    "Grouping diagnoses takes {needed} diagnosed incidents, and there are {found}."
)


class Work(BaseModel):
    """It waits sealed in this form, so a later release must still read it."""

    phase: Literal["abstract", "name"]
    # For each category to name, or under 0 to abstract: texts by diagnosis.
    texts: dict[int, dict[int, str]]
    progress: dialogue.Progress = dialogue.Progress()
    failed: bool = False

    def resume(self) -> dialogue.Question | dialogue.Finished[Json]:
        groups = [list(texts.values()) for texts in self.texts.values()]
        script: dialogue.Script[Json] = (
            prompts.abstracts(groups[0]) if self.phase == "abstract" else prompts.names(groups)
        )
        return dialogue.resume(script, self.progress)

    @property
    def answers(self) -> list[Json]:
        step = None if self.failed else self.resume()
        return step.outcome if isinstance(step, dialogue.Finished) else []


@transaction.atomic
def start_induction(actor: Actor, for_hub: bool = False, uses_model: bool = True) -> Induction:
    """Asking while one is waiting to begin returns that one."""
    actor.require(Right.WRITE)
    locks.lock("inductions", actor.team.pk)
    asked = {"for_hub": for_hub, "uses_model": uses_model and bool(settings.LLM_MODEL)}
    for waiting in actor.team.inductions.filter(**asked, status=Status.QUEUED):
        if kinds.INDUCE.jobs().filter(subject=waiting.pk, attempts=0).exists():
            return waiting
    induction = actor.team.inductions.create(**asked)
    kinds.INDUCE.enqueue(actor.team.pk, [induction.pk])
    return induction


def start_due() -> None:
    """The hub's own induction spends no team's tokens."""
    for scope in [*Team.objects.all(), None]:
        last = _of_scope(scope).order_by("pk").last()
        if last and last.created_at > timezone.now() - timedelta(settings.INDUCE_EVERY_DAYS):
            continue
        found = causes.visible(scope)
        news = found.filter(incident__team=scope) if scope else found
        newest = news.filter(**{"updated_at__gt": last.created_at} if last else {}).order_by("pk").last()
        if newest and causes.best(scope).count() >= MIN_CAUSES:
            start_induction(Actor.operator(scope or newest.team), for_hub=scope is None, uses_model=scope is not None)
        elif scope and unconfirmed.unclaimed(scope):
            start_induction(Actor.operator(scope), uses_model=False)


def place_again(team_id: int) -> None:
    """After a review. With 0, for the whole hub."""
    if (scope := Team.objects.filter(pk=team_id).first()) or not team_id:
        lock_categories(scope)
        classifier.classify_again(scope)


def advance(induction_id: int) -> None:
    induction = Induction.objects.filter(pk=induction_id, status__in=UNFINISHED).first()
    if induction is None:
        return
    lock_categories(induction.scope)
    work = _work(induction)
    if work and work.phase == "name":
        _name(induction, work)
        work = None
    else:
        work = _cluster(induction, work)
    induction.status = Status.RUNNING if work else Status.READY
    _save(induction, work)
    if work:
        kinds.INDUCE_WITH_MODEL.enqueue(induction.team_id, [induction.pk])


def ask_model(induction_id: int) -> None:
    induction = Induction.objects.filter(pk=induction_id, status__in=UNFINISHED).first()
    if induction is None or (work := _work(induction)) is None:
        return
    try:
        if isinstance(question := work.resume(), dialogue.Question):
            pause = dialogue.ask(induction.team, "induction", question, work.progress)
            kinds.INDUCE_WITH_MODEL.enqueue(induction.team_id, [induction.pk], pause)
    except (Failed, Refusal) as failure:
        work.failed, induction.uses_model = True, False
        induction.message = f"It went on without the LLM. {failure}"
    _save(induction, work)
    if work.failed or isinstance(question, dialogue.Finished):
        kinds.INDUCE.enqueue(induction.team_id, [induction.pk])


def fail(induction_id: int) -> None:
    message = "The hub failed in every attempt at it; its log says where."
    Induction.objects.filter(pk=induction_id).update(status=Status.FAILED, message=message, sealed=None)


def _of_scope(scope: Team | None) -> QuerySet[Induction]:
    return Induction.objects.filter(for_hub=False, team=scope) if scope else Induction.objects.filter(for_hub=True)


def _cluster(induction: Induction, abstracted: Work | None) -> Work | None:
    scope = induction.scope
    found = causes.read(causes.best(scope), proposals.MAX_CAUSES)
    induction.causes = len(found)
    if len(found) < MIN_CAUSES:
        induction.categories.set(own := unconfirmed.propose(scope) if scope else [])
        induction.message = (ONLY_UNCONFIRMED if own else TOO_FEW).format(needed=MIN_CAUSES, found=len(found))
        return None
    last = _of_scope(scope).filter(was_afresh=True).order_by("pk").last()
    afresh = last is None or not 1 / AFRESH_FACTOR < len(found) / last.causes < AFRESH_FACTOR
    if afresh and induction.uses_model and abstracted is None:
        sample = random.Random(0).sample(found, min(len(found), MAX_ABSTRACTS))
        return Work(phase="abstract", texts={0: {cause.diagnosis: cause.text for cause in sample}})
    groups = proposals.induce(scope, found, afresh, _guides(abstracted))
    induction.was_afresh = afresh
    own = unconfirmed.propose(scope) if scope else []
    induction.categories.set([*(group.category for group in groups), *own])
    if not (groups or own):
        induction.message = "These causes have too little in common to form a category."
    texts = {g.category.pk: {c.diagnosis: c.text for c in g.members[:NAMED_FROM]} for g in groups if g.was_named}
    return Work(phase="name", texts=texts) if texts and induction.uses_model else None


def _guides(abstracted: Work | None) -> dict[int, Vectors]:
    """The abstracts have not passed the redactor, so their vectors are used here and never stored."""
    if not (abstracted and (abstracts := abstracted.answers)):
        return {}
    return dict(zip(abstracted.texts[0], embed(spaces.serving().model, abstracts), strict=True))


def _name(induction: Induction, work: Work) -> None:
    for (pk, texts), answer in zip(work.texts.items(), work.answers, strict=False):
        category = Category.objects.filter(pk=pk).first()
        # Unless its readers have since lost some of what the model read.
        if category and causes.pinned(induction.scope, texts) == texts.keys():
            policy = privacy.policy_outside_projects(induction.team)
            name, description = privacy.redact_texts([answer["name"], answer["description"]], policy)
            category_names.give_name(category, naming.Naming(name, description, set(texts)))


def _work(induction: Induction) -> Work | None:
    return Work.model_validate_json(keys.unseal(induction.sealed)) if induction.sealed else None


def _save(induction: Induction, work: Work | None) -> None:
    induction.sealed = keys.seal(work.model_dump_json().encode()) if work else None
    induction.save()
