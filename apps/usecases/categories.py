"""What reviewers do to induced categories, and a member's correction of an incident's."""

from typing import Literal

from django.db import transaction
from pydantic import Field

from apps.core import locks
from apps.core.errors import Conflict, Forbidden, Invalid
from apps.incidents import privacy
from apps.incidents.drafts import Strict, Words
from apps.incidents.groups import Category, Placement
from apps.incidents.models import Incident
from apps.jobs import kinds
from apps.taxonomy import category_names, causes, naming
from apps.taxonomy.models import Decision
from apps.teams.access import Actor
from apps.teams.models import Team
from apps.teams.rights import Right
from apps.usecases.locking import lock_to_add

How, State = Placement.How, Category.State


class Review(Strict):
    state: Literal["proposed", "accepted", "rejected"] | None = None
    name: Words | None = Field(None, max_length=120)
    description: str | None = Field(None, max_length=1000, description="An empty one brings back the hub's.")
    parent: str | None = Field(None, description="The id of a family.")
    merge_into: str | None = Field(None, description="The id of the category that takes its incidents.")


def lock_categories(scope: Team | None) -> None:
    """Inductions and reviews of one scope take turns."""
    locks.lock("categories", scope.pk if scope else 0)


def may_review(actor: Actor, category: Category) -> bool:
    return not category.is_seed and (Right.WRITE if category.team_id else Right.REVIEW_HUB_CATEGORIES) in actor.rights


@transaction.atomic
def review_category(actor: Actor, category: Category, asked: Review) -> None:
    if not may_review(actor, category):
        actor.require(Right.WRITE if category.is_seed or category.team_id else Right.REVIEW_HUB_CATEGORIES)
        raise Forbidden("A seed category cannot be changed.")
    lock_categories(category.team)
    if not Category.objects.filter(pk=category.pk).exclude(state=State.MERGED).exists():
        raise Conflict("This category has been merged into another, or dropped by a later induction.")
    category.refresh_from_db()
    if not (changed := sorted(asked.model_dump(exclude_none=True))):
        return
    Decision.objects.get_or_create(category=category)
    if asked.name or asked.description is not None:
        policy = privacy.policy_outside_projects(actor.team, actor.only_project or actor.team.projects.first())
        name, description = privacy.redact_texts([asked.name or "", asked.description or ""], policy)
        if asked.name:
            category.given_name = naming.unique(" ".join(name.split()), category_names.taken(category.team, category))
        if asked.description is not None:
            category.given_description = description.strip()
    if asked.parent:
        category.parent = _find(asked.parent, category.team, is_family=True)
    category.state = asked.state or category.state
    if asked.merge_into:
        _merge(category, _find(asked.merge_into, category.team, is_family=False))
    typed = [f"given_{field}" for field in ("name", "description") if field in changed]
    category.save(update_fields=["parent", "state", "merged_into", *typed])  # a word may just have left the rest
    if asked.state or asked.merge_into:
        kinds.PLACE_AGAIN.debounce(actor.team.pk, category.team_id or 0, 0)
    actor.record("category.reviewed", category.key, changed=changed)


@transaction.atomic
def correct_category(actor: Actor, incident: Incident, key: str | None) -> None:
    """For the actor's team, which may do this on any incident that it sees. None is uncategorised."""
    incident = lock_to_add(actor, incident.pk)
    category = _find(key, actor.team, is_family=False) if key else None
    if category and category.state != State.ACCEPTED:
        raise Conflict("That category is only proposed; accept it first.")
    best = causes.visible(actor.team).filter(incident=incident).best_first().first()
    if best is None:
        raise Conflict("A category is a kind of cause, so the incident needs a diagnosis first.")
    Placement.objects.filter(diagnosis__incident=incident, team=actor.team).delete()
    Placement.objects.bulk_create(  # only the best teaches, since the others may name another cause
        Placement(diagnosis=one, team=actor.team, category=category, how=How.CORRECTED, is_example=one == best)
        for one in causes.visible(actor.team).filter(incident=incident)
    )
    actor.record("incident.categorised", incident.uid, category=key)


def _find(key: str, scope: Team | None, is_family: bool) -> Category:
    usable = Category.objects.visible_to(scope).filter(state__in=[State.ACCEPTED, State.PROPOSED])
    found = usable.filter(key=key, parent__isnull=is_family).first()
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
