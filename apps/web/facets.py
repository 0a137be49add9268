"""The filters beside a list of incidents, each value with how many it would leave."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Subquery

from apps.fixes.models import Fix, Verdict
from apps.incidents.drafts import State
from apps.incidents.groups import Category, in_force
from apps.incidents.models import Incident
from apps.retrieval.filters import Filters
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


def of(incidents: Sequence[int], team: Team, filters: Filters) -> list[Facet]:
    rows = list(
        Incident.objects.filter(pk__in=incidents).values_list("team", "team__slug", "project__slug", "framework")
    )
    best = causes.best(team, incidents).values_list("state", Subquery(in_force(team).values("category__key")[:1]))
    verified = Fix.objects.visible_to(team).filter(incident__in=incidents, verdict=Verdict.VERIFIED)
    diagnosed = list(best)
    categories = dict.fromkeys(filter(None, [filters.category, *(key for *_, key in diagnosed)]))
    labels = {c.key: c.title for c in Category.objects.visible_to(team).filter(key__in=categories)}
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
        ("category", "Category"): (Counter(key for *_, key in diagnosed if key), labels),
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
