"""Reads what went wrong in each incident, as a team, or with None the whole hub, may see it."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.db import connection
from django.db.models import BinaryField, Func, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce, Left

from apps.core import prepared
from apps.incidents.drafts import LEADS
from apps.incidents.models import Diagnoses, Diagnosis, Incident
from apps.retrieval.features import concepts
from apps.retrieval.features.embedding import Vectors
from apps.retrieval.index import spaces
from apps.retrieval.models import Embedding
from apps.teams.models import Team

TEXT_LENGTH = 600
BATCH = 2000

# pgvector sends a halfvec as a header of this many bytes, then its numbers. Parsing its text takes 50 times as long.
HEADER_BYTES = 4


@dataclass(frozen=True)
class Cause:
    diagnosis: int
    text: str
    task: str
    agents: list[str]
    vector: Vectors  # of the text without its agents' names, less its likeness to the task

    @cached_property
    def concepts(self) -> frozenset[str]:
        return frozenset(concepts.named_in(self.text))


def visible(scope: Team | None) -> Diagnoses:
    return Diagnosis.objects.visible_to(scope).filter(incident__withdrawn_at=None).causes()


def best(scope: Team | None) -> Diagnoses:
    return visible(scope).best_of_each_incident()


def read(diagnoses: QuerySet[Diagnosis], limit: int) -> list[Cause]:
    """The newest, oldest first."""
    ids = list(diagnoses.exclude(method__in=LEADS).order_by("-pk").values_list("pk", flat=True)[:limit])[::-1]
    space = spaces.serving().pk
    return [cause for start in range(0, len(ids), BATCH) for cause in _read(ids[start : start + BATCH], space)]


def as_written(diagnoses: Collection[int]) -> dict[int, Vectors]:
    """For comparing with the seeds. With "the agent" for every name, all would be near those about several agents."""
    return {pk: _numbers(raw) for pk, raw in _main_vectors(spaces.serving().pk, diagnoses)}


@prepared.query
def _main_vectors(space: int, diagnoses: Collection[int]) -> QuerySet[Embedding, tuple[int, bytes]]:
    rows = Embedding.objects.filter(space=space, entry__diagnosis__in=diagnoses)
    return rows.values_list("entry__diagnosis", _raw("main"))


def symptoms(incidents: Collection[int]) -> dict[int, Vectors]:
    rows = Embedding.objects.filter(space=spaces.serving(), entry__incident__in=incidents, entry__is_cause=False)
    return {
        pk: _numbers(raw) for pk, raw in rows.order_by("entry__incident").values_list("entry__incident", _raw("main"))
    }


def pinned(scope: Team | None, texts: dict[int, str]) -> set[int]:
    """Of texts by diagnosis, those that the scope can still read. They stay so until the transaction ends.

    One whose incident is being changed is left out, since that change may be waiting for this transaction.
    """
    tables = f"{Diagnosis._meta.db_table} d JOIN {Incident._meta.db_table} i ON i.id = d.incident_id"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT d.id FROM {tables} WHERE d.id = ANY(%s) FOR KEY SHARE OF i SKIP LOCKED", [list(texts)])
        held = visible(scope).filter(pk__in=[pk for (pk,) in cursor.fetchall()])
    return {pk for pk, text in held.values_list("pk", Left("explanation", TEXT_LENGTH)) if text == texts[pk]}


def _read(ids: list[int], space: int) -> Iterator[Cause]:
    embeddings = Embedding.objects.filter(space=space)
    run = embeddings.filter(entry__incident=OuterRef("entry__incident"), entry__is_cause=False)
    rows = (
        embeddings.filter(entry__diagnosis__in=ids)
        .order_by("entry__diagnosis")
        .values_list(
            "entry__diagnosis",
            Left("entry__diagnosis__explanation", TEXT_LENGTH),
            Subquery(run.values("entry__passages")[:1]),
            "entry__incident__agents",
            _raw(Coalesce("task", "main")),
            Subquery(run.values_list(_raw("task"))[:1], BinaryField()),
        )
    )
    for diagnosis, text, passages, agents, cause, task in rows:
        vector, topic = _numbers(cause), _numbers(task or cause) * bool(task)
        vector -= (vector @ topic) * topic
        yield Cause(
            diagnosis,
            text,
            passages[1] if passages else "",
            agents[:50],
            vector / max(float(np.linalg.norm(vector)), 1e-3),
        )


def _raw(column: str | Func) -> Func:
    return Func(column, function="halfvec_send", output_field=BinaryField())


def _numbers(sent: bytes) -> Vectors:
    return np.frombuffer(sent, ">f2", offset=HEADER_BYTES).astype(np.float32)
