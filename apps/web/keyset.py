"""A page of runs, found from its neighbour's last row. The millionth page costs what the first does."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.db.models import QuerySet

from apps.core.errors import Invalid
from apps.runs.models import Run

PER_PAGE = 30

ORIGIN, TICK = datetime.min.replace(tzinfo=UTC), timedelta(microseconds=1)
CURSOR = re.compile(r"([0-2]?[0-9]{1,17})-([0-9]{1,18})")


@dataclass(frozen=True)
class Page:
    runs: list[Run]  # the latest first
    older: str | None
    newer: str | None


def page_of(rows: QuerySet[Run], older: str, newer: str) -> Page:
    latest_first = rows.order_by("-happened_at", "-pk")
    if newer:
        time, pk = _place(newer)
        after = latest_first.filter(happened_at__gte=time).exclude(happened_at=time, pk__lte=pk)
        if len(found := list(after.reverse()[: PER_PAGE + 1])) > PER_PAGE:
            runs = found[PER_PAGE - 1 :: -1]
            return Page(runs, _cursor(runs[-1]), _cursor(runs[0]))
        older = ""  # it has reached the top
    elif older:
        time, pk = _place(older)
        latest_first = latest_first.filter(happened_at__lte=time).exclude(happened_at=time, pk__gte=pk)
    found = list(latest_first[: PER_PAGE + 1])
    return Page(
        found[:PER_PAGE],
        older=_cursor(found[PER_PAGE - 1]) if len(found) > PER_PAGE else None,
        newer=(_cursor(found[0]) if found else older) if older else None,
    )


def _cursor(run: Run) -> str:
    return f"{(run.happened_at - ORIGIN) // TICK}-{run.pk}"


def _place(cursor: str) -> tuple[datetime, int]:
    if not (parts := CURSOR.fullmatch(cursor)):
        raise Invalid("The address names no page of the list. It may have been cut short.")
    return ORIGIN + int(parts[1]) * TICK, int(parts[2])
