"""Sorts a large audience's sketches into cells of like vectors, so that a search can read only the nearest.

pgvector's IVFFlat would mix all teams' rows, and its centres of bits miss more of the best causes.
Ingest does none of this. A new sketch is in no cell, and every search reads it, until the next hour's work.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.conf import settings
from django.db import connection, transaction
from django.db.models import BinaryField, Count, Exists, Func, IntegerField, Max, OuterRef, Q, QuerySet
from pgvector import HalfVector

from apps.core import locks
from apps.retrieval.features.embedding import Vectors
from apps.retrieval.models import BaseSketch, CauseSketch, Cell, Sketch

CELLS = 1024
SAMPLE = 50_000  # to learn the centres from. An audience with fewer sketches gets no cells.

LEAST_BATCH, BATCH = 2000, 20_000

# A row of an index holds 2,700 bytes, so a cause with more than some 220 distinct words stays in no cell.
MAX_WORDS_BYTES = 1800

COLUMNS: dict[type[BaseSketch], tuple[str, ...]] = {Sketch: ("main", "task"), CauseSketch: ("main",)}

MOVE = """
    UPDATE {table} AS sketch SET ({cells}) = ROW({moved})
    FROM unnest({arrays}) AS moved(id, {cells}) WHERE sketch.id = moved.id
"""


@dataclass(frozen=True)
class Group:
    """The sketches that share cells."""

    table: type[BaseSketch]
    space: int
    audience: int

    @property
    def sketches(self) -> QuerySet[BaseSketch]:
        return self.table._default_manager.filter(space=self.space, audience=self.audience)

    @property
    def cells(self) -> QuerySet[Cell]:
        return Cell.objects.filter(space=self.space, audience=self.audience, is_cause=self.table is CauseSketch)


def sort_due() -> None:
    """Hourly. What it has no time for is left for the next hour."""
    deadline = time.monotonic() + settings.Q_CLUSTER["timeout"] / 2
    for table in COLUMNS:
        sizes = table._default_manager.values_list("space", "audience").annotate(size=Count("*"))
        for space, audience, _ in sizes.filter(size__gte=SAMPLE):
            group = Group(table, space, audience)
            learned_up_to = _current_centres(group) if time.monotonic() < deadline else 0
            while time.monotonic() < deadline and _sort_a_batch(group, learned_up_to):
                pass
    _delete_empty()


@transaction.atomic
def _sort_a_batch(group: Group, learned_up_to: int) -> bool:
    """Whether there was one."""
    locks.lock("cells")
    if not (current := group.cells.filter(learned_up_to=learned_up_to)).exists():
        return False  # another job has deleted them while they were still empty
    outdated = list(group.cells.exclude(learned_up_to=learned_up_to).values_list("pk", flat=True))
    due = group.sketches.filter(Q(main_cell=None) | Q(main_cell__in=outdated))
    if group.table is CauseSketch:
        size = Func("words", function="pg_column_size", output_field=IntegerField())
        due = due.alias(size=size).filter(size__lte=MAX_WORDS_BYTES)
    if due[:LEAST_BATCH].count() < LEAST_BATCH and not due.exclude(main_cell=None).exists():
        return False
    if not (rows := _bits(due.select_for_update(skip_locked=True), group, BATCH)):
        return False
    ids, *packed = zip(*rows, strict=True)
    columns = zip(COLUMNS[group.table], packed, strict=True)
    _move(group.table, ids, [_nearest(current.filter(column=column), bits) for column, bits in columns])
    return True


@transaction.atomic
def _current_centres(group: Group) -> int:
    """They are learned anew once most sketches are younger than they are. Returns their `learned_up_to`."""
    from sklearn.cluster import KMeans

    locks.lock("cells")
    known = group.cells.aggregate(last=Max("learned_up_to", default=0))["last"]
    sizes = group.sketches.aggregate(all=Count("*"), old=Count("pk", Q(pk__lte=known)), last=Max("pk", default=0))
    if 2 * sizes["old"] >= sizes["all"]:
        return int(known)
    _, *packed = zip(*_bits(group.sketches.order_by("?"), group, SAMPLE), strict=True)
    shared = {"space_id": group.space, "audience": group.audience, "is_cause": group.table is CauseSketch}
    for column, bits in zip(COLUMNS[group.table], packed, strict=True):
        distinct = sorted(set(bits))  # k-means would spend its centres on a failure that recurs
        means = KMeans(min(CELLS, len(distinct)), init="random", n_init=1, max_iter=10, random_state=0, copy_x=False)
        Cell.objects.bulk_create(
            Cell(**shared, column=column, learned_up_to=sizes["last"], centre=HalfVector(centre))
            for centre in means.fit(_signs(distinct)).cluster_centers_
        )
    return int(sizes["last"])


def _nearest(cells: QuerySet[Cell], packed: Sequence[bytes]) -> list[int]:
    from sklearn.metrics import pairwise_distances_argmin

    ids, centres = zip(*cells.values_list("pk", "centre"), strict=True)
    return [ids[place] for place in pairwise_distances_argmin(_signs(packed), np.array(centres, np.float32)).tolist()]


def _move(table: type[BaseSketch], ids: Sequence[int], cells: list[list[int]]) -> None:
    names = [f"{column}_cell" for column in COLUMNS[table]]
    sql = MOVE.format(
        table=table._meta.db_table,
        cells=", ".join(names),
        moved=", ".join(f"moved.{name}" for name in names),
        arrays=", ".join(["%s::bigint[]"] * (1 + len(cells))),
    )
    connection.cursor().execute(sql, [list(ids), *cells])


@transaction.atomic
def _delete_empty() -> None:
    """Such as those of older centres, or of a team that has gone."""
    locks.lock("cells")
    for table, columns in COLUMNS.items():
        for column in columns:
            held = table._default_manager.filter(**{f"{column}_cell": OuterRef("pk")})
            Cell.objects.filter(~Exists(held), is_cause=table is CauseSketch, column=column).delete()


def _bits(sketches: QuerySet[BaseSketch], group: Group, most: int) -> list[tuple[int, bytes]]:
    """Each row's id, and then its vectors."""
    packed = (Func(column, function="varbit_send", output_field=BinaryField()) for column in COLUMNS[group.table])
    return list(sketches.values_list("pk", *packed)[:most])


def _signs(packed: Sequence[bytes]) -> Vectors:
    """Each starts with its length in four bytes."""
    rows = np.frombuffer(b"".join(packed), np.uint8).reshape(len(packed), -1)
    bits = np.unpackbits(rows[:, 4:], axis=1, count=int.from_bytes(packed[0][:4]))
    return np.array([-1, 1], np.float32)[bits]
