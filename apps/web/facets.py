"""The filters beside a list of incidents, each value with how many it would leave."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Q

from apps.fixes.models import Fix, Verdict
from apps.incidents.drafts import State
from apps.incidents.groups import Category
from apps.incidents.models import Incident
from apps.retrieval.query.filters import Filters
from apps.taxonomy import causes
from apps.teams.models import Team

MAX_VALUES = 8


@dataclass(frozen=True)
class Choice:
    value: str
    label: str
    count: int
    chosen: bool


@dataclass(frozen=True)
class Facet:
    name: str
    title: str
    choices: list[Choice]
    is_set: bool


def count(incidents: Sequence[int], team: Team, filters: Filters) -> list[Facet]:
    rows = list(
        Incident.objects.filter(pk__in=incidents).values_list("team", "team__slug", "project__slug", "framework")
    )
    best = causes.visible(team).filter(incident__in=incidents).best_of_each_incident().with_category(team)
    verified = Fix.objects.visible_to(team).filter(incident__in=incidents, verdict=Verdict.VERIFIED)
    diagnosed = list(best.values_list("state", "category"))
    wanted_categories = Q(pk__in=[pk for _, pk in diagnosed]) | Q(key=filters.category)
    categories = Category.objects.visible_to(team).filter(wanted_categories).in_bulk()
    labels = {category.key: category.title for category in categories.values()}
    spellings = {row[3].lower(): row[3] for row in rows if row[3]}  # the filter ignores case
    counts: dict[tuple[str, str], tuple[Counter[str], dict[str, str]]] = {
        ("verified_fix", "Fix"): (
            Counter(true=verified.values("incident").distinct().count()),
            {"true": "Verified", "false": "Not verified"},
        ),
        ("confirmed", "Diagnosis"): (
            Counter(true=sum(state == State.CONFIRMED for state, *_ in diagnosed)),
            {"true": "Confirmed", "false": "Not confirmed"},
        ),
        ("category", "Category"): (Counter(categories[pk].key for _, pk in diagnosed if pk in categories), labels),
        ("scope", "From"): (
            Counter("own" if row[0] == team.pk else "shared" for row in rows),
            {"own": "Your team", "shared": "Other teams"},
        ),
        ("project", "Project"): (Counter(f"{row[1]}/{row[2]}" for row in rows), {}),
        ("framework", "Framework"): (Counter(spellings[row[3].lower()] for row in rows if row[3]), {}),
    }
    found = []
    for (name, title), (counted, named) in counts.items():
        wanted = getattr(filters, name)
        chosen = str(wanted).lower() if isinstance(wanted, bool) else wanted
        values = [chosen] if chosen else [value for value, count in counted.most_common(MAX_VALUES) if count]
        choices = [Choice(v, named.get(v, v), len(rows) if chosen else counted[v], bool(chosen)) for v in values]
        found += [Facet(name, title, choices, bool(chosen))] if choices else []
    return found
