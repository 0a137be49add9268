"""Undiagnosed incidents, by the kind of mistake that the hub found by itself. Only their own team sees that."""

from django.db.models import Count, Exists, OuterRef, QuerySet

from apps.incidents.groups import Category
from apps.incidents.models import Incident
from apps.retrieval.query.filters import Filters, by_mistake, undiagnosed
from apps.taxonomy import category_names, naming
from apps.taxonomy.clustering import MIN_SIZE
from apps.taxonomy.mistakes import MISTAKES
from apps.teams.models import Team

MISTAKE = "recurrence__fingerprint__mistake"


def incidents(team: Team, filters: Filters | None = None) -> QuerySet[Incident]:
    only = filters.incidents(team) if filters else None
    return undiagnosed(team) if only is None else undiagnosed(team).filter(Exists(only.filter(pk=OuterRef("pk"))))


def counts(team: Team, filters: Filters | None = None) -> dict[str, int]:
    return dict(incidents(team, filters).values_list(MISTAKE).annotate(Count("pk")))


def members(category: Category, team: Team, filters: Filters | None = None) -> QuerySet[Incident]:
    """The surest first. A family has those of its accepted categories."""
    held = [
        mistake
        for mistake, holder in by_mistake(team).items()
        if category == holder or (holder.parent_id == category.pk and holder.state == Category.State.ACCEPTED)
    ]
    return incidents(team, filters).filter(**{f"{MISTAKE}__in": held}).order_by("-recurrence__probability", "-pk")


def unclaimed(team: Team) -> list[str]:
    """The kinds of mistake that are common enough for a category, and that none holds."""
    held = by_mistake(team)
    return [mistake for mistake, count in sorted(counts(team).items()) if count >= MIN_SIZE and mistake not in held]


def propose(team: Team) -> list[Category]:
    """Returns every category that holds such incidents and is not rejected. The caller has locked the categories."""
    for key in unclaimed(team):
        mistake, taken = MISTAKES[key], category_names.taken(team)
        seed = Category.objects.get(key=mistake.seed)
        named = {"name": naming.unique(mistake.name, taken), "description": mistake.description}
        team.categories.create(mistake=key, nearest=seed, parent=seed.parent, **named)
    present = counts(team)
    holders = (holder for mistake, holder in by_mistake(team).items() if mistake in present)
    return [holder for holder in dict.fromkeys(holders) if holder.state != Category.State.REJECTED]
