"""The seeds, what reviewers do to induced categories, and a member's correction."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from django.db import connection, transaction
from django.db.models import QuerySet
from pydantic import Field

from apps.core.errors import Conflict, Forbidden, Invalid
from apps.incidents import changes, privacy, seeds
from apps.incidents.drafts import Strict, Words
from apps.incidents.groups import Category, Placement
from apps.incidents.models import Incident
from apps.jobs.queue import take_turns
from apps.retrieval import spaces
from apps.retrieval.embedding import embed
from apps.taxonomy import causes, naming, seed_matching
from apps.taxonomy.causes import Cause
from apps.taxonomy.models import Decision
from apps.teams.access import Actor
from apps.teams.models import Team
from apps.teams.rights import Right

How, State = Placement.How, Category.State

NAMED_FROM = 200


class Review(Strict):
    state: Literal["proposed", "accepted", "rejected"] | None = None
    name: Words | None = Field(None, max_length=120)
    description: Words | None = Field(None, max_length=1000)
    parent: str | None = Field(None, description="The id of a family.")
    merge_into: str | None = Field(None, description="The id of the category that takes its incidents.")


def plant_seeds(**kwargs: Any) -> None:
    """After each migration, so that a release can reword them."""
    if Category._meta.db_table not in connection.introspection.table_names():
        return
    planted: dict[str, Category] = {}
    for key, description in (seeds.FAMILIES | seeds.MODES).items():
        parent = planted.get(key.rpartition(".")[0])
        fields = {"name": seeds.name_of(key), "description": description, "parent": parent, "state": State.ACCEPTED}
        planted[key], _ = Category.objects.update_or_create(key=key, defaults={"is_seed": True, **fields})


def hold(scope: Team | None) -> None:
    """Inductions and reviews of one scope take turns."""
    take_turns("categories", scope.pk if scope else 0)


def members(category: Category, reader: Team | None) -> QuerySet[Placement]:
    """The most typical first. Also of a category that is only proposed."""
    placed = category.placements.filter(diagnosis__in=causes.best(reader))
    seen = placed.visible_to(reader) if reader else placed.filter(team=None)
    return seen.order_by("-fit", "-diagnosis")


def nearest_seed(group: Sequence[Cause]) -> Category:
    scores = np.mean([seed_matching.scores(cause.text, cause.vector) for cause in group[: NAMED_FROM // 5]], axis=0)
    return Category.objects.get(key=seed_matching.MODES[int(scores.argmax())])


def name_from(category: Category, group: Sequence[Cause], others: Sequence[Cause]) -> None:
    fallback, embedder = f"Another fault of {str(category.parent).lower()}", partial(embed, spaces.serving().model)
    found, texts = naming.of(group, others, fallback, embedder), {cause.diagnosis: cause.text for cause in group}
    if causes.pinned(category.team, {pk: texts[pk] for pk in found.sources}) != found.sources:
        left = causes.pinned(category.team, texts)  # the rest were withdrawn after they were read
        found = naming.of([cause for cause in group if cause.diagnosis in left], others, fallback, embedder)
    give_name(category, found)


def give_name(category: Category, found: naming.Naming) -> None:
    """The caller has pinned its sources."""
    category.name, category.description = found.name, found.description
    category.save(update_fields=["name", "description"])
    category.sources.set(found.sources)


def name_again(category: Category, without: Sequence[int]) -> None:
    """From what its readers may still see."""
    usable = causes.best(category.team).exclude(pk__in=without)
    typical = list(members(category, category.team).values_list("diagnosis", flat=True)[:NAMED_FROM])
    group = sorted(causes.read(usable.filter(pk__in=typical), NAMED_FROM), key=lambda c: typical.index(c.diagnosis))
    others = causes.read(usable.exclude(placements__category=category), NAMED_FROM)
    name_from(category, group, others)


@transaction.atomic
def review(actor: Actor, category: Category, asked: Review) -> None:
    actor.require(Right.WRITE)
    if category.is_seed:
        raise Forbidden("A seed category cannot be changed.")
    if category.team_id is None:
        actor.require(Right.REVIEW_HUB_CATEGORIES)
    hold(category.team)
    if not Category.objects.filter(pk=category.pk).exclude(state=State.MERGED).exists():
        raise Conflict("This category has been merged into another, or dropped by a later induction.")
    category.refresh_from_db()
    if not (changed := sorted(asked.model_dump(exclude_none=True))):
        return
    Decision.objects.get_or_create(category=category)
    if asked.name or asked.description:
        policy = privacy.policy_outside_projects(actor.team, actor.only_project or actor.team.projects.first())
        name, description = privacy.redact_texts([asked.name or "", asked.description or ""], policy)
        category.given_name = " ".join(name.split()) or category.given_name
        category.given_description = description or category.given_description
    if asked.parent:
        category.parent = _find(asked.parent, category.team, is_family=True)
    category.state = asked.state or category.state
    if asked.merge_into:
        _merge(category, _find(asked.merge_into, category.team, is_family=False))
    typed = [f"given_{field}" for field in ("name", "description") if field in changed]
    category.save(update_fields=["parent", "state", "merged_into", *typed])  # a word may just have left the rest
    actor.record("category.reviewed", category.key, changed=changed)


@transaction.atomic
def correct(actor: Actor, incident: Incident, key: str | None) -> None:
    """For the actor's team, which may do this on any incident that it sees. None is uncategorised."""
    changes.require_may_add(actor, incident)
    changes.lock(incident)
    category = _find(key, actor.team, is_family=False) if key else None
    if category and category.state != State.ACCEPTED:
        raise Conflict("That category is only proposed; accept it first.")
    best = causes.best(actor.team, [incident.pk]).first()
    if best is None:
        raise Conflict("A category is a kind of cause, so the incident needs a diagnosis first.")
    Placement.objects.filter(diagnosis__incident=incident, team=actor.team).delete()
    Placement.objects.bulk_create(  # only the best teaches, since the others may name another cause
        Placement(diagnosis=one, team=actor.team, category=category, how=How.CORRECTED, is_example=one == best)
        for one in causes.visible(actor.team).filter(incident=incident)
    )
    actor.record("incident.categorised", incident.uid, category=key)


def _find(key: str, scope: Team | None, is_family: bool) -> Category:
    usable = Category.objects.visible_to(scope) if scope else Category.objects.filter(team=None)
    found = usable.filter(key=key, parent__isnull=is_family, state__in=[State.ACCEPTED, State.PROPOSED]).first()
    if found is None:
        raise Invalid(f"There is no {'family' if is_family else 'category'} with that id that can be used here.")
    return found


def _merge(category: Category, target: Category) -> None:
    if target == category:
        raise Invalid("A category cannot be merged into itself.")
    if target.state == State.PROPOSED:
        if target.team_id != category.team_id:
            raise Conflict("That category is only proposed, and is not yours to accept.")
        target.state = State.ACCEPTED  # merging into it says that it is right
        target.save(update_fields=["state"])
        Decision.objects.get_or_create(category=target)
    earlier = Decision.objects.filter(category__team=category.team, category__merged_into=category)
    own = category.placements.filter(team=category.team)
    own = own.exclude(diagnosis__in=earlier.filter(members__isnull=False).values("members"))
    Decision.objects.get(category=category).members.set(own.values_list("diagnosis", flat=True))
    category.placements.update(category=target)
    Category.objects.filter(merged_into=category).update(merged_into=target)
    category.state, category.merged_into = State.MERGED, target
