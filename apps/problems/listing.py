"""Problems as lists show them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, date, timedelta
from typing import Annotated, Any, Literal

from django.contrib.postgres.aggregates import ArrayAgg
from django.db.models import Count, Exists, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import TruncDate
from django.utils import timezone
from pydantic import AfterValidator, BaseModel, Field

from apps.contrast.findings import Kind
from apps.core.errors import Invalid
from apps.incidents.drafts import Strict
from apps.incidents.groups import Fingerprint, Problem, Problems, Recurrence
from apps.incidents.shapes import Time
from apps.problems.faults import DIAGNOSED, VAGUE
from apps.problems.models import Triage
from apps.runs import tags
from apps.runs.models import Run, TagSet
from apps.runs.releases import Releases
from apps.teams import projects
from apps.teams.models import Membership, Team, User

DAYS = 14
ME, NOBODY = "me", "nobody"
OF_A_RUN = "incident__recurrence__problem"
KINDS = (*Kind, DIAGNOSED)


def _is_a_kind(kind: str) -> str:
    if kind and kind not in KINDS:
        raise ValueError(f"must be one of {', '.join(KINDS)}")
    return kind


class ProblemFilter(Strict):
    project: str | None = Field(None, description="TEAM/PROJECT")
    state: Problem.State | Literal["unresolved"] | None = Field(None, description="Unresolved is open or regressed.")
    q: str | None = Field(
        None, max_length=200, description="Words of its title, or of the hub's for any of its faults."
    )
    kind: Annotated[str, AfterValidator(_is_a_kind)] | None = Field(None, description=", ".join(KINDS))
    assignee: str | None = Field(None, description="A member's address, `me` or `nobody`.")
    model: str | None = None
    release: str | None = Field(None, description="It has a run of this release.")
    environment: str | None = None
    framework: str | None = None
    tag: tags.TagList | None = Field(None, description="NAME:VALUE, or several with commas between them.")
    since: Time | None = Field(None, description="It was last seen at or after this date or time.")
    new_since: Time | None = Field(None, description="It was first seen at or after this date or time.")
    order: Literal["last_seen", "first_seen", "occurrences"] = Field("last_seen", description="The highest first.")

    @property
    def ordering(self) -> tuple[str, str]:
        return f"-{self.order}", "-id"

    def problems(self, team: Team, reader: User | None = None) -> Problems:
        states = [Problem.State.OPEN, Problem.State.REGRESSED] if self.state == "unresolved" else [self.state]
        plain = {"kind": self.kind, "last_seen__gte": self.since, "first_seen__gte": self.new_since}
        rows = of_team(team).live().filter(**{lookup: value for lookup, value in plain.items() if value})
        rows = rows.filter(state__in=states) if self.state else rows
        rows = rows.filter(project=projects.find(self.project, team)) if self.project else rows
        if self.assignee:
            rows = rows.filter(assignee=None if self.assignee == NOBODY else member_named(team, self.assignee, reader))
        for word in (self.q or "").split():
            in_a_fault = Fingerprint.objects.filter(problem=OuterRef("pk"), title__icontains=word)
            rows = rows.filter(Q(title__icontains=word) | Exists(in_a_fault))
        if wanted := tags.in_list(self.tag) | {name: value for name in tags.STANDARD if (value := getattr(self, name))}:
            tagged = TagSet.objects.filter(project__team=team, values__contains=wanted)
            rows = rows.filter(Exists(_filed().filter(tags__in=tagged, **{OF_A_RUN: OuterRef("pk")})))
        return rows.order_by(*self.ordering)


class Activity(BaseModel):
    """Of a problem's runs."""

    by_day: dict[date, int] = {}  # of the last DAYS
    users: int = 0
    tag_sets: list[int] = []


@dataclass(frozen=True)
class Summary:
    """It also has every attribute of its problem."""

    problem: Problem
    incident: str  # its first
    triage: Triage | None  # unless it is open
    daily: list[int]  # occurrences, up to today
    users: int
    releases: list[str]  # the oldest first

    @property
    def first_release(self) -> str | None:
        return self.releases[0] if self.releases else None

    @property
    def last_release(self) -> str | None:
        return self.releases[-1] if self.releases else None

    @property
    def resolution(self) -> Triage | None:
        return self.triage if self.triage and self.triage.state == Problem.State.RESOLVED else None

    @property
    def resolved_in(self) -> str | None:
        return (self.resolution and self.resolution.release) or None

    @property
    def is_vague(self) -> bool:
        """The hub does not know that one thing went wrong in all its runs."""
        return self.problem.kind in VAGUE

    def __getattr__(self, name: str) -> Any:
        return getattr(self.problem, name)


def of_team(team: Team) -> Problems:
    return Problem.objects.filter(team=team).select_related("project__team", "assignee__user")


def member_named(team: Team, name: str, reader: User | None) -> Membership:
    if name == ME and reader is None:
        raise Invalid("This token acts for no person, so give an address in place of `me`.")
    if member := team.memberships.filter(user__email=str(reader) if name == ME else name.lower()).first():
        return member
    raise Invalid(f"The assignee must be the address of a member of {team}.")


def activities(problems: Sequence[Problem]) -> dict[int, Activity]:
    """It reads every run of theirs."""
    runs, found = _filed().filter(**{f"{OF_A_RUN}__in": problems}), {each.pk: Activity() for each in problems}
    dated = runs.annotate(day=TruncDate("happened_at", tzinfo=UTC)).filter(day__gte=_days()[0])
    for problem, day, count in dated.values_list(OF_A_RUN, "day").annotate(Count("pk")):
        found[problem].by_day[day] = count
    for problem, users, tag_sets in runs.values_list(OF_A_RUN).annotate(
        Count("user", distinct=True), sets=ArrayAgg("tags", distinct=True)
    ):
        found[problem].users, found[problem].tag_sets = users, tag_sets
    return found


def summaries(problems: Sequence[Problem], known: Mapping[int, Activity] | None = None) -> list[Summary]:
    """In a fixed number of queries for each project."""
    known, days = known or {}, _days()
    activity = {**known, **activities([problem for problem in problems if problem.pk not in known])}
    tagged = TagSet.objects.filter(
        pk__in={pk for each in activity.values() for pk in each.tag_sets}, values__has_key="release"
    )
    releases = {pk: values["release"] for pk, values in tagged.values_list("pk", "values")}
    first = Recurrence.objects.filter(problem=OuterRef("pk")).order_by("pk").values("incident__uid")[:1]
    firsts = dict(Problem.objects.filter(pk__in=[each.pk for each in problems]).values_list("pk", Subquery(first)))
    latest = Triage.objects.filter(problem__in=problems).select_related("fix__incident").order_by("problem", "-pk")
    triages = {each.problem_id: each for each in latest.distinct("problem") if each.state != Problem.State.OPEN}
    orders = {problem.project_id: Releases(problem.project_id) for problem in problems}
    return [
        Summary(
            problem,
            firsts.get(problem.pk, ""),
            triages.get(problem.pk),
            [activity[problem.pk].by_day.get(day, 0) for day in days],
            activity[problem.pk].users,
            orders[problem.project_id].in_order(
                {releases[pk] for pk in activity[problem.pk].tag_sets if pk in releases}
            ),
        )
        for problem in problems
    ]


def _filed() -> QuerySet[Run]:
    return Run.objects.filter(occurrence_id__isnull=False)


def _days() -> list[date]:
    return [timezone.now().astimezone(UTC).date() - timedelta(ago) for ago in reversed(range(DAYS))]
