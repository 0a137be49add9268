"""The filters of the Runs page: reading them from its address, and the choices that it offers."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated, Literal

from django.db.models import QuerySet
from django.http import QueryDict
from django.utils import timezone
from pydantic import StringConstraints

from apps.core.fields import UID_PATTERN
from apps.core.json_text import mend_text
from apps.core.validation import validated
from apps.ingest.models import Piece
from apps.runs import tags
from apps.runs.models import Run, TagSet
from apps.runs.selection import RunFilter
from apps.teams.models import Project
from apps.web import posts

PERIODS = {"24h": "Last 24 hours", "7d": "Last 7 days", "30d": "Last 30 days", "90d": "Last 90 days"}

# The tallies cannot answer these, so they narrow the list and not the rates.
OF_THE_LIST = ("outcome", "trace_id", "user", "incident", "upload")

# `tag.tier=gold`. Unlike the API's list, it can hold a value with a comma.
FREE_TAG = "tag."

TAGS_OFFERED, VALUES_OFFERED = 12, 100


class PageFilter(RunFilter):
    incident: Annotated[str, StringConstraints(pattern=f"^{UID_PATTERN}$")] | None = None
    period: Literal["24h", "7d", "30d", "90d"] | None = None
    upload: str | None = None
    free_tags: dict[str, str] = {}

    @property
    def wanted_tags(self) -> dict[str, str]:
        return super().wanted_tags | self.free_tags

    def runs(self, project: Project) -> QuerySet[Run]:
        rows, pieces = super().runs(project), Piece.objects.filter(upload__project=project, upload__uid=self.upload)
        return rows.filter(uid__in=pieces.values("run_uid")) if self.upload else rows


@dataclass(frozen=True)
class TagChoice:
    name: str
    parameter: str
    values: list[str]
    chosen: str | None


def read(sent: QueryDict) -> PageFilter:
    given = {name: value for name in PageFilter.model_fields if (value := posts.text(sent, name))}
    free = {mend_text(n.removeprefix(FREE_TAG)): posts.text(sent, n) for n in sent if n.startswith(FREE_TAG)}
    asked = validated(PageFilter, given | {"free_tags": free}, "The address")
    if asked.period:
        asked.since, asked.before = start_of(asked.period), None
    return asked


def start_of(period: str) -> datetime:
    """The start of an hour or a day, so that the list holds the runs that the tallies count."""
    hour, earlier = timezone.now().replace(minute=0, second=0, microsecond=0), int(period[:-1]) - 1
    return hour - timedelta(hours=earlier) if period.endswith("h") else hour.replace(hour=0) - timedelta(earlier)


def parameter(tag: str) -> str:
    return tag if tag in tags.STANDARD else f"{FREE_TAG}{tag}"


def tag_choices(tag_sets: QuerySet[TagSet], wanted: dict[str, str]) -> list[TagChoice]:
    """The newest values first. What is chosen is always offered."""
    seen: dict[str, dict[str, None]] = defaultdict(dict)
    for values in [wanted, *tag_sets.order_by("-pk").values_list("values", flat=True)]:
        for name, value in values.items():
            seen[name][value] = None
    names = [name for name in tags.STANDARD if name in seen] + sorted(seen.keys() - set(tags.STANDARD))
    return [
        TagChoice(name, parameter(name), list(seen[name])[:VALUES_OFFERED], wanted.get(name))
        for number, name in enumerate(names)
        if number < TAGS_OFFERED or name in wanted
    ]
