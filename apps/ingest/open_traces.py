"""Adds a request's spans to their traces, in the same few statements however many traces there are."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from django.utils import timezone

from apps.core import keys, limits, prepared
from apps.ingest.models import OpenTrace, SpanBatch
from apps.ingest.span_batches import Batch
from apps.runs.models import Run
from apps.teams.models import Project

TRACES = OpenTrace._meta.db_table

# In one order, so that two requests cannot wait for each other. A row that was only inserted has no xmax.
LOCK = f"""
    INSERT INTO {TRACES} (project_id, author, heard_at, created_at, has_root, span_count, size, digest)
    SELECT $1, $2, $3, $3, false, 0, 0, digest FROM unnest($4::text[]) AS digest ORDER BY digest
    ON CONFLICT (project_id, digest) DO UPDATE SET size = {TRACES}.size
    RETURNING id, digest, has_root, span_count, size, closed_at, xmax = 0
"""
WITH_A_RUN = f"SELECT key FROM {Run._meta.db_table} WHERE key = ANY($1::text[])"
ADD = f"""
    WITH counted AS (
        UPDATE {TRACES} AS trace SET heard_at = $1, closed_at = NULL, has_root = added.has_root,
            span_count = added.span_count, size = added.size
        FROM unnest($2::bigint[], $3::bool[], $4::bigint[], $5::bigint[]) AS added(id, has_root, span_count, size)
        WHERE trace.id = added.id
    )
    INSERT INTO {SpanBatch._meta.db_table} (trace_id, sealed) SELECT * FROM unnest($2::bigint[], $6::bytea[])
"""


@dataclass(frozen=True)
class Added:
    opened: list[int]  # the traces that nothing was waiting on
    turned_away: int  # spans, of traces that are full


def add(project: Project, author: str, batches: Mapping[str, Batch]) -> Added:
    """The batches go by their runs' keys."""
    now, opened, turned_away, rows = timezone.now(), [], 0, []
    locked: list[tuple[int, str, bool, int, int, datetime | None, bool]]
    locked = prepared.execute(LOCK, project.pk, author, now, list(batches))
    with_a_run = {key for (key,) in prepared.execute(WITH_A_RUN, list(batches))}
    for pk, key, had_root, count, size, closed_at, is_new in locked:
        batch, is_late = batches[key], bool(closed_at) or (is_new and key in with_a_run)
        opened += [pk] * (is_new or is_late)
        count, size = count + batch.count, size + len(batch.payload)
        if count > limits.MAX_SPANS or size > limits.MAX_INFLATED_MB * limits.MB:
            turned_away += batch.count
        else:
            rows.append((pk, had_root or is_late or batch.has_root, count, size, keys.seal(batch.payload)))
    if rows:
        prepared.execute(ADD, now, *map(list, zip(*rows, strict=True)))
    return Added(opened, turned_away)
