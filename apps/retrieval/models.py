from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex
from django.db import models
from django.urls import reverse
from pgvector.django import BitField, HalfVectorField, SparseVectorField

from apps.core.fields import ExactJsonField, Identified
from apps.incidents.models import Diagnosis, Incident
from apps.teams.models import Team


class Entry(models.Model):
    """A run, or one diagnosis of it, as the index holds it. Nothing here depends on the embedding model."""

    # Raise it when a run is cut into other terms. Older entries are then made again in the background.
    VERSION = 1

    version = models.PositiveSmallIntegerField(default=VERSION)
    incident = models.ForeignKey(Incident, models.CASCADE, related_name="+")
    diagnosis = models.ForeignKey(Diagnosis, models.CASCADE, null=True, related_name="entries")
    is_cause = models.BooleanField()
    audience = models.BigIntegerField()
    lot = models.FloatField()  # uniform between 0 and 1, and fixed: the lowest lots are a fair sample
    size = models.PositiveIntegerField()  # the number of words

    # The same terms three ways: to score in SQL, to look up, and to read whole, with their first steps and counts.
    words = SparseVectorField()
    errors = SparseVectorField(null=True)
    keys = ArrayField(models.IntegerField())
    terms = models.BinaryField()
    positions = models.BinaryField()
    counts = models.BinaryField()

    behaviour = SparseVectorField(null=True)  # of a run
    concepts = SparseVectorField(null=True)  # of a cause
    passages = ExactJsonField()  # the texts for the two vectors of its embedding

    class Meta:
        indexes = [
            # With a pending list, every look-up would scan it.
            GinIndex(fields=["keys"], name="entry_keys", fastupdate=False),
            models.Index(fields=["audience", "is_cause", "lot"], include=["id", "size"], name="entry_sample"),
        ]


class Space(models.Model):
    """The vectors of one embedding model. One space serves searches, and a second exists while it is being filled."""

    model = models.TextField()
    fingerprint = models.CharField(max_length=64)
    serving = models.BooleanField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["serving"], name="one_space_serves_and_one_fills"),
        ]

    def __str__(self) -> str:
        return self.model


class Embedding(models.Model):
    entry = models.ForeignKey(Entry, models.CASCADE, related_name="embeddings", db_index=False)
    space = models.ForeignKey(Space, models.CASCADE, related_name="+", db_index=False)
    main = HalfVectorField()  # of the cause, or of the symptom
    task = HalfVectorField(null=True)  # of the task, or of the cause without its agents' names

    class Meta:
        constraints = [models.UniqueConstraint(fields=["entry", "space"], name="one_embedding_per_space")]


class BitsField(BitField):
    """As long as the model has dimensions."""

    def db_type(self, connection: Any) -> str:
        return "varbit"


class Cell(models.Model):
    """Some sketches of one audience, whose vectors in one column lie around a centre."""

    space = models.ForeignKey(Space, models.CASCADE, related_name="+", db_index=False)
    audience = models.BigIntegerField()
    is_cause = models.BooleanField()
    column = models.CharField(max_length=4)
    learned_up_to = models.BigIntegerField()  # the id of the newest sketch then
    centre = HalfVectorField()

    class Meta:
        indexes = [models.Index(fields=["audience", "is_cause", "column"], name="cell_of_audience")]


class BaseSketch(models.Model):
    """An entry in brief, with its vectors at one bit a dimension. It is kept narrow, because every search scans it."""

    space = models.ForeignKey(Space, models.CASCADE, related_name="+", db_index=False)
    incident = models.ForeignKey(Incident, models.DO_NOTHING, related_name="+", db_constraint=False)
    audience = models.BigIntegerField(db_index=True)
    main = BitsField()
    main_cell = models.BigIntegerField(null=True)

    class Meta:
        abstract = True


def _in_no_cell(table: str) -> models.Index:
    return models.Index(fields=["audience"], condition=models.Q(main_cell=None), name=f"{table}_in_no_cell")


def _by_cell(table: str, column: str, *more: str) -> models.Index:
    """It holds all that a search reads, so a cell's rows lie side by side. In the table they are scattered."""
    held, is_placed = ["incident", "entry", column, *more], models.Q(**{f"{column}_cell__isnull": False})
    return models.Index(fields=[f"{column}_cell"], include=held, condition=is_placed, name=f"{table}_by_{column}_cell")


class Sketch(BaseSketch):
    """Of a run."""

    entry = models.ForeignKey(Entry, models.CASCADE, related_name="sketches")
    task = BitsField()
    task_cell = models.BigIntegerField(null=True)
    behaviour = BitsField()

    class Meta:
        indexes = [_in_no_cell("sketch"), _by_cell("sketch", "main"), _by_cell("sketch", "task")]


class CauseSketch(BaseSketch):
    entry = models.ForeignKey(Entry, models.CASCADE, related_name="cause_sketches")
    words = SparseVectorField()  # and concepts, which together are few enough to compare in the scan

    class Meta:
        indexes = [_in_no_cell("cause_sketch"), _by_cell("cause_sketch", "main", "words")]


class SavedSearch(Identified):
    """A redacted query with its filters, for one team. Without a name it is in no list, and opens by its link."""

    team = models.ForeignKey(Team, models.CASCADE, related_name="searches")
    author = models.CharField(max_length=254)
    name = models.TextField(blank=True)
    query = models.TextField(blank=True)
    is_text = models.BooleanField()  # its quotes and colons mean nothing
    filters = models.JSONField(default=dict)
    created_at = models.DateTimeField(auto_now_add=True)

    def get_absolute_url(self) -> str:
        return reverse("search", query={"saved": self.uid, **self.filters})
