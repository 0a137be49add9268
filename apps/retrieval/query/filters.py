"""Conditions on the incidents that a search may return."""

from collections.abc import Collection, Iterator
from typing import Literal

from django.db.models import Exists, OuterRef, Q, QuerySet
from pydantic import Field

from apps.fixes.models import Fix, Verdict
from apps.incidents.drafts import State, Strict
from apps.incidents.groups import Category, Placement
from apps.incidents.models import Diagnoses, Diagnosis, Incident
from apps.incidents.shapes import Time
from apps.runs.models import Run, TagSet
from apps.teams import projects
from apps.teams.models import Team

TAGS = ("release", "model", "environment")


class Filters(Strict):
    project: str | None = Field(None, description="TEAM/PROJECT")
    scope: Literal["own", "shared"] | None = Field(None, description="Your team's, or those that other teams share.")
    framework: str | None = None
    agent: str | None = Field(None, description="An agent that took a step in the run.")
    release: str | None = Field(None, description="A run of your team's with this tag is among its runs.")
    model: str | None = Field(None, description="The same.")
    environment: str | None = Field(None, description="The same.")
    category: str | None = Field(None, description="The id or name of a category, or of a family such as `planning`.")
    since: Time | None = Field(None, description="Uploaded at or after this date or time.")
    before: Time | None = Field(None, description="Uploaded before this date or time.")
    confirmed: bool | None = Field(None, description="Whether it has a confirmed diagnosis.")
    verified_fix: bool | None = Field(None, description="Whether it has a verified fix.")

    def incidents(self, team: Team) -> QuerySet[Incident] | None:
        """None when nothing is filtered, which spares the search a join."""
        conditions = self._on_the_run(team) + self._on_its_layers(team)
        return Incident.objects.listed_for(team).filter(*conditions) if conditions else None

    def as_parameters(self) -> dict[str, str]:
        """As an address holds them."""
        given = self.model_dump(mode="json", exclude_none=True)
        dates = {name: given[name].removesuffix("T00:00:00Z") for name in ("since", "before") if name in given}
        return {name: str(v).lower() if isinstance(v, bool) else v for name, v in (given | dates).items()}

    def _on_the_run(self, team: Team) -> list[Q]:
        values = {
            "framework__iexact": self.framework,
            "agents__contains": None if self.agent is None else [self.agent],
            "created_at__gte": self.since,
            "created_at__lt": self.before,
        }
        conditions = [Q((lookup, value)) for lookup, value in values.items() if value is not None]
        if self.project is not None:
            conditions.append(Q(project=projects.find(self.project, team)))
        if tags := {name: value for name in TAGS if (value := getattr(self, name))}:
            tagged = TagSet.objects.filter(project__team=team, values__contains=tags)
            conditions.append(Q(pk__in=failed_runs(team).filter(tags__in=tagged).values("incident")))
        if self.scope:
            conditions.append(Q(team=team) if self.scope == "own" else ~Q(team=team))
        return conditions

    def _on_its_layers(self, team: Team) -> list[Q]:
        if self.confirmed is None and self.verified_fix is None and self.category is None:
            return []  # building the subqueries is slow
        diagnoses = Diagnosis.objects.visible_to(team).filter(incident=OuterRef("pk"))
        fixes = Fix.objects.visible_to(team).filter(incident=OuterRef("pk"))
        wanted = [
            (self.confirmed, Exists(diagnoses.filter(state=State.CONFIRMED))),
            (self.verified_fix, Exists(fixes.filter(verdict=Verdict.VERIFIED))),
        ]
        conditions = [Q(exists if present else ~exists) for present, exists in wanted if present is not None]
        return conditions + ([] if self.category is None else [_in_category(diagnoses.causes(), self.category, team)])


def failed_runs(team: Team) -> QuerySet[Run]:
    """Runs never leave their team, so another team's incident has no tags."""
    return Run.objects.filter(team=team, occurrence_id__isnull=False)


def undiagnosed(team: Team) -> QuerySet[Incident]:
    """Those of its own in which the hub has found a kind of mistake."""
    causes = Diagnosis.objects.visible_to(team).causes().filter(incident=OuterRef("pk"))
    return team.incidents.filter(~Exists(causes), withdrawn_at=None, recurrence__fingerprint__mistake__gt="")


def by_mistake(team: Team) -> dict[str, Category]:
    """The category, in whatever state, that takes the undiagnosed incidents with each kind of mistake."""
    holders = team.categories.exclude(mistake="").select_related("merged_into")
    return {holder.mistake: holder.merged_into or holder for holder in holders}


def categories_of(incidents: Collection[int], team: Team) -> Iterator[tuple[int, Category]]:
    """Each incident with every category whose filter keeps it, families aside."""
    causes = Diagnosis.objects.visible_to(team).causes().filter(incident__in=incidents).with_category(team)
    rows = causes.values_list("incident", "category", "failure_mode", _is_corrected(team))
    by_id = Category.objects.visible_to(team).in_bulk()
    by_key = {category.key: category for category in by_id.values()}
    for incident, placed, stated, is_corrected in rows:
        for category in filter(None, (by_id.get(placed), None if is_corrected else by_key.get(stated))):
            yield from [(incident, category)] if category.parent_id else []
    holders = {key: each for key, each in by_mistake(team).items() if each.state == Category.State.ACCEPTED}
    faults = undiagnosed(team).filter(pk__in=incidents, recurrence__fingerprint__mistake__in=holders)
    yield from ((pk, holders[key]) for pk, key in faults.values_list("pk", "recurrence__fingerprint__mistake"))


def _in_category(causes: Diagnoses, key: str, team: Team) -> Q:
    """A diagnosis's own failure mode counts too, unless the team has corrected it."""
    visible = Category.objects.visible_to(team)
    named = visible.filter(Q(key=key) | Q(given_name__iexact=key) | Q(given_name="", name__iexact=key)).values("pk")
    categories = visible.filter(Q(pk__in=named) | Q(parent__in=named))
    stated = (Q(failure_mode=key) | Q(failure_mode__startswith=f"{key}.")) & ~_is_corrected(team)
    diagnosed = causes.with_category(team).filter(stated | Q(category__in=categories.values("pk")))
    accepted = categories.filter(state=Category.State.ACCEPTED).values("pk")
    held = team.categories.filter(Q(pk__in=accepted) | Q(merged_into__in=accepted)).values("mistake")
    unconfirmed = undiagnosed(team).filter(pk=OuterRef("pk"), recurrence__fingerprint__mistake__in=held)
    return Q(Exists(diagnosed)) | Q(Exists(unconfirmed))


def _is_corrected(team: Team) -> Exists:
    return Exists(Placement.objects.filter(diagnosis=OuterRef("pk"), team=team, how=Placement.How.CORRECTED))
