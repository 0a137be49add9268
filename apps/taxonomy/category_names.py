"""Names an induced category from its members' words, and again when its readers may no longer see those."""

from collections.abc import Sequence

import numpy as np
from django.db.models import QuerySet

from apps.incidents.groups import Category, Placement
from apps.incidents.models import Diagnosis
from apps.taxonomy import causes, naming, seed_matching
from apps.taxonomy.causes import Cause
from apps.taxonomy.mistakes import MISTAKES
from apps.teams.models import Team

NAMED_FROM = 200


def _members(category: Category, reader: Team | None) -> QuerySet[Placement]:
    """The most typical first. Also of a category that is only proposed."""
    placed = category.placements.filter(diagnosis__in=causes.best(reader))
    return placed.visible_to(reader).order_by("-fit", "-diagnosis")


def nearest_seed(group: Sequence[Cause], mistake: str | None) -> Category:
    if mistake:
        return Category.objects.get(key=MISTAKES[mistake].seed)
    typical = group[: NAMED_FROM // 5]
    vectors = causes.as_written([cause.diagnosis for cause in typical])
    scores = np.mean([seed_matching.scores(c.text, vectors.get(c.diagnosis, c.vector)) for c in typical], axis=0)
    return Category.objects.get(key=seed_matching.MODES[int(scores.argmax())])


def taken(scope: Team | None, but: Category | None = None) -> list[str]:
    """The names that the scope's readers see. A name of the whole hub avoids no team's, which would give it away."""
    others = Category.objects.visible_to(scope).exclude(state=Category.State.MERGED).exclude(pk=but.pk if but else 0)
    return [given or name for given, name in others.values_list("given_name", "name")]


def name_from(category: Category, group: Sequence[Cause], others: Sequence[Cause]) -> None:
    used = taken(category.team, but=category)
    found = naming.name_group(group, others, used)
    texts = {cause.diagnosis: cause.text for cause in group}
    if causes.pinned(category.team, {pk: texts[pk] for pk in found.sources}) != found.sources:
        left = causes.pinned(category.team, texts)  # the rest were withdrawn after they were read
        found = naming.name_group([cause for cause in group if cause.diagnosis in left], others, used)
    give_name(category, found)


def give_name(category: Category, found: naming.Naming) -> None:
    """The caller has pinned its sources."""
    category.name = naming.unique(found.name, taken(category.team, but=category))
    category.description = found.description
    category.save(update_fields=["name", "description"])
    category.sources.set(found.sources)


def _name_again(category: Category, without: Sequence[int]) -> None:
    """From what its readers may still see."""
    usable = causes.best(category.team).exclude(pk__in=without)
    typical = list(_members(category, category.team).values_list("diagnosis", flat=True)[:NAMED_FROM])
    group = sorted(causes.read(usable.filter(pk__in=typical), NAMED_FROM), key=lambda c: typical.index(c.diagnosis))
    others = causes.read(usable.exclude(placements__category=category), NAMED_FROM)
    name_from(category, group, others)


def withdraw(diagnoses: QuerySet[Diagnosis], *, text_is_gone: bool) -> None:
    """Renames the categories that were named from these, if their readers have lost them. It cannot wait for a job."""
    ids = list(diagnoses.values_list("pk", flat=True))
    for category in Category.objects.filter(sources__in=ids).distinct():
        if text_is_gone or category.sources.filter(pk__in=ids).exclude(pk__in=causes.visible(category.team)).exists():
            _name_again(category, without=ids)
