"""Categories with their incidents, as one team sees them."""

from collections import Counter
from dataclasses import dataclass

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery

from apps.fixes.models import Fix
from apps.incidents.groups import Category, Placement
from apps.incidents.models import Diagnosis, Incident
from apps.retrieval.query.filters import Filters, by_mistake
from apps.taxonomy import trends, unconfirmed
from apps.teams.models import Team

TYPICAL = 5
BEST_FIXES = 5


@dataclass(frozen=True)
class Summary:
    category: Category
    count: int
    unconfirmed: int  # of those, the undiagnosed


@dataclass(frozen=True)
class FullSummary(Summary):
    members: QuerySet[Diagnosis]
    typical: list[Incident]
    fixes: list[Fix]
    shares: dict[str, list[trends.Share]]


def of_all(team: Team, filters: Filters | None = None) -> list[Summary]:
    """A proposal counts its would-be members, and a family those of its categories."""
    diagnosed = trends.diagnosed(team, filters)
    listed = list(Category.objects.visible_to(team).select_related("team", "parent", "nearest", "merged_into"))
    counts = Counter(dict(diagnosed.values_list("category").annotate(Count("pk"))))
    for category in listed:
        if category.parent_id:
            counts[category.parent_id] += counts[category.pk]
    undecided = _induced(team).exclude(category__state=Category.State.ACCEPTED).filter(diagnosis__in=diagnosed)
    counts.update(dict(undecided.values_list("category").annotate(Count("diagnosis", distinct=True))))
    holders, others = by_mistake(team), Counter[int | None]()
    for mistake, count in unconfirmed.counts(team, filters).items() if holders else []:
        if holder := holders.get(mistake):
            others[holder.pk] += count
            others[holder.parent_id] += count * (holder.state == Category.State.ACCEPTED)
    return [Summary(category, counts[category.pk] + others[category.pk], others[category.pk]) for category in listed]


def of_one(category: Category, team: Team, filters: Filters | None = None) -> FullSummary:
    inside = members(category, team, filters)
    others = unconfirmed.members(category, team, filters)
    typical = [diagnosis.incident for diagnosis in inside.select_related("incident__project__team")[:TYPICAL]]
    typical += others[: TYPICAL - len(typical)]
    is_inside = Exists(inside.filter(incident=OuterRef("incident"))) | Exists(others.filter(pk=OuterRef("incident")))
    fixes = Fix.objects.visible_to(team).filter(is_inside).worth_trying()
    by_summary: dict[str, Fix] = {}
    for fix in fixes.select_related("team", "incident")[: BEST_FIXES * 10]:
        by_summary.setdefault(fix.summary, fix)
    shares = trends.shares(inside, trends.diagnosed(team, filters))
    best, undiagnosed = list(by_summary.values())[:BEST_FIXES], others.count()
    return FullSummary(category, inside.count() + undiagnosed, undiagnosed, inside, typical, best, shares)


def members(category: Category, team: Team, filters: Filters | None = None) -> QuerySet[Diagnosis]:
    """One diagnosis for each incident, the most typical first."""
    fit = _induced(team).filter(category=category, diagnosis=OuterRef("pk")).order_by("-fit").values("fit")[:1]
    ranked: QuerySet[Diagnosis] = trends.diagnosed(team, filters).alias(fit=Subquery(fit))
    below = Category.objects.filter(Q(pk=category.pk) | Q(parent=category)).values("pk")
    inside = Q(category__in=below) if category.state == Category.State.ACCEPTED else Q(fit__isnull=False)
    return ranked.filter(inside).order_by(F("fit").desc(nulls_last=True), "-incident")


def _induced(team: Team) -> QuerySet[Placement]:
    return Placement.objects.visible_to(team).filter(how=Placement.How.INDUCED)
