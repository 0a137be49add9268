"""Keeps the tallies in step with the runs."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.db.models import Value
from django.db.models.functions import Least
from django.utils import timezone

from apps.core import prepared
from apps.core.types import Json
from apps.runs.models import Run, Tally
from apps.runs.outcomes import Outcome
from apps.teams.models import Project

HOURS_KEPT = timedelta(days=31)

PLACE = ("project_id", "grain", "start", "tags_id", "team_id")
AMOUNTS = ("passed", "failed", "unknown", "input_tokens", "output_tokens", "cost")
TYPES = ("bigint", "text", "timestamptz", *["bigint"] * 7, "float8")

ADD = f"""
    INSERT INTO {Tally._meta.db_table} AS tally ({", ".join(PLACE + AMOUNTS)})
    SELECT * FROM unnest({", ".join(f"${number}::{kind}[]" for number, kind in enumerate(TYPES, 1))})
    ON CONFLICT (project_id, grain, start, tags_id)
    DO UPDATE SET {", ".join(f"{name} = tally.{name} + excluded.{name}" for name in AMOUNTS)}
"""


def move(out: Iterable[Run], into: Iterable[Run]) -> None:
    """Do it last: the project's other runs wait for these rows until the caller commits."""
    changes: dict[tuple[int, str, datetime, int, int], list[float]] = defaultdict(lambda: [0] * len(AMOUNTS))
    for sign, runs in ((-1, out), (1, into)):
        for run in runs:
            amounts = [*(run.outcome == outcome for outcome in Outcome), run.input_tokens, run.output_tokens, run.cost]
            for grain in Tally.Grain if timezone.now() - run.happened_at < HOURS_KEPT else [Tally.Grain.DAY]:
                row = changes[run.project_id, grain.value, floor(run.happened_at, grain), run.tags_id, run.team_id]
                row[:] = (total + sign * (amount or 0) for total, amount in zip(row, amounts, strict=True))
    rows: list[tuple[Json, ...]] = sorted((*place, *amounts) for place, amounts in changes.items() if any(amounts))
    if rows:  # sorted, so that locks are taken in one order
        *columns, costs = map(list, zip(*rows, strict=True))
        prepared.execute(ADD, *columns, [*map(float, costs)])


def note_traffic(run: Run) -> None:
    """For a run that had not failed when it came. From its day on, the project has rates."""
    day = floor(run.happened_at, Tally.Grain.DAY)
    if not run.project.traffic_since or run.project.traffic_since > day:
        Project.objects.filter(pk=run.project_id).update(traffic_since=Least("traffic_since", Value(day)))


def floor(moment: datetime, grain: str) -> datetime:
    return moment.replace(hour=moment.hour if grain == Tally.Grain.HOUR else 0, minute=0, second=0, microsecond=0)


def purge_hours() -> None:
    Tally.objects.filter(grain=Tally.Grain.HOUR, start__lt=timezone.now() - HOURS_KEPT - timedelta(1)).delete()
