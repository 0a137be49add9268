"""The filters beside a list of incidents, each value with how many results it would leave."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from apps.fixes.models import Fix, Verdict
from apps.incidents.drafts import State
from apps.incidents.groups import Category
from apps.incidents.models import Diagnosis, Incident
from apps.retrieval.query.filters import TAGS, Filters, categories_of, failed_runs
from apps.retrieval.results.collapsing import group_of
from apps.teams.models import Team

MAX_VALUES = 8

TITLES = {
    "verified_fix": "Fix",
    "confirmed": "Diagnosis",
    "category": "Category",
    "scope": "From",
    "project": "Project",
    "release": "Release",
    "model": "Model",
    "environment": "Environment",
    "agent": "Agent",
    "before": "Uploaded before",
    "framework": "Framework",
}
LABELS = {
    ("verified_fix", "true"): "Verified",
    ("verified_fix", "false"): "Not verified",
    ("confirmed", "true"): "Confirmed",
    ("confirmed", "false"): "Not confirmed",
    ("scope", "own"): "Your team",
    ("scope", "shared"): "Other teams",
}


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


def count(incidents: Collection[int], problems: Mapping[int, int], team: Team, filters: Filters) -> list[Facet]:
    """The incidents of one of these problems make one result, and so count once."""
    groups: dict[str, dict[str, set[int]]] = {name: defaultdict(set) for name in TITLES}
    labels = dict(LABELS)
    for incident, category in categories_of(incidents, team):
        groups["category"][category.key].add(group_of(incident, problems))
        labels["category", category.key] = category.title
    for name, value, incident in _values(incidents, team):
        groups[name][value].add(group_of(incident, problems))
    if filters.category and (wanted := Category.objects.visible_to(team).filter(key=filters.category).first()):
        labels["category", wanted.key] = wanted.title

    chosen, total = filters.as_parameters(), len({group_of(incident, problems) for incident in incidents})
    if filters.before:
        labels["before", chosen["before"]] = f"{filters.before:%-d %b %Y}"
    facets = []
    for name, title in TITLES.items():
        counts = {chosen[name]: total} if name in chosen else {v: len(found) for v, found in groups[name].items()}
        largest = sorted(counts, key=lambda value: (-counts[value], value))[:MAX_VALUES]
        if choices := [Choice(v, labels.get((name, v), v), counts[v], name in chosen) for v in largest]:
            facets.append(Facet(name, title, choices))
    return facets


def _values(incidents: Collection[int], team: Team) -> Iterator[tuple[str, str, int]]:
    """A filter, a value of it, and an incident that it keeps."""
    spellings: dict[str, str] = {}  # the filter ignores case
    rows = Incident.objects.filter(pk__in=incidents).order_by("pk")
    for incident, owner, project, framework in rows.values_list("pk", "team__slug", "project__slug", "framework"):
        yield "scope", "own" if owner == team.slug else "shared", incident
        yield "project", f"{owner}/{project}", incident
        if framework:
            yield "framework", spellings.setdefault(framework.lower(), framework), incident
    layers: dict[str, QuerySet[Any]] = {
        "confirmed": Diagnosis.objects.visible_to(team).filter(incident__in=incidents, state=State.CONFIRMED),
        "verified_fix": Fix.objects.visible_to(team).filter(incident__in=incidents, verdict=Verdict.VERIFIED),
    }
    for name, found in layers.items():
        yield from ((name, "true", incident) for incident in found.values_list("incident", flat=True))
    tagged = failed_runs(team).filter(incident__in=incidents).values_list("incident", "tags__values").distinct()
    yield from ((name, tags[name], incident) for incident, tags in tagged for name in TAGS if name in tags)
