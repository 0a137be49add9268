"""The categories that one is most easily taken for, and what sets it apart from each."""

from dataclasses import dataclass

import numpy as np

from apps.incidents.groups import Category, Placement
from apps.retrieval.features.embedding import Vectors
from apps.taxonomy import causes, keywords, seed_matching, summaries
from apps.taxonomy.causes import Cause
from apps.taxonomy.keywords import Keyword
from apps.teams.models import Team

SHOWN = 2
READ = 1000  # of the newest diagnoses, and of the category's own


@dataclass(frozen=True)
class Neighbour:
    category: Category
    ours: list[Keyword]
    theirs: list[Keyword]


def of_category(category: Category, team: Team) -> list[Neighbour]:
    """Where one of the two has no diagnoses, only their descriptions can be compared."""
    if category.parent_id is None:
        return []
    own = causes.read(causes.visible(team).filter(pk__in=summaries.members(category, team).values("pk")), READ)
    usable = Category.objects.visible_to(team).filter(state__in=[Category.State.ACCEPTED, Category.State.PROPOSED])
    others = usable.exclude(pk=category.pk).exclude(parent=None).in_bulk()
    groups = _groups(team, {cause.diagnosis for cause in own})
    centres = {pk: _centre(other, groups.get(pk, [])) for pk, other in others.items() if pk in groups or other.mistake}
    centre = _centre(category, own)
    nearest = sorted(centres, key=lambda pk: -float(np.dot(centres[pk], centre)))[:SHOWN]
    return [
        Neighbour(others[pk], *(keywords.setting_apart(a, b) if a and b else [] for a, b in (pair, pair[::-1])))
        for pk in nearest or [pk for pk in others if pk == category.nearest_id]
        for pair in [(own, groups.get(pk, []))]
    ]


def _groups(team: Team, without: set[int]) -> dict[int, list[Cause]]:
    """Each cause in its most particular category, proposed ones included."""
    found = {cause.diagnosis: cause for cause in causes.read(causes.best(team).exclude(pk__in=without), READ)}
    placed = Placement.objects.visible_to(team).filter(diagnosis__in=found, is_doubtful=False).exclude(category=None)
    groups: dict[int, list[Cause]] = {}
    for diagnosis, category in dict(placed.order_by("how").values_list("diagnosis", "category")).items():
        groups.setdefault(category, []).append(found[diagnosis])
    return groups


def _centre(category: Category, group: list[Cause]) -> Vectors:
    if not group:
        return seed_matching.vectors_of([category.description])[0]
    mean = np.mean([cause.vector for cause in group], axis=0)
    return np.asarray(mean / max(float(np.linalg.norm(mean)), 1e-6))
