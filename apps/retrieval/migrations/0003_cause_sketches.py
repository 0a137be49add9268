from typing import Any

import pgvector.django
from django.db import migrations, models

from apps.retrieval.models import BitsField

SHARED = "audience, space_id, incident_id, entry_id, main"
COPY = f"""
    INSERT INTO retrieval_runsketch ({SHARED}, task, behaviour)
    SELECT {SHARED}, task, behaviour FROM retrieval_sketch WHERE task IS NOT NULL;
    INSERT INTO retrieval_causesketch ({SHARED}, words) SELECT {SHARED}, words FROM retrieval_sketch WHERE task IS NULL;
    ANALYZE retrieval_runsketch, retrieval_causesketch;
"""
COPY_BACK = f"""
    INSERT INTO retrieval_sketch ({SHARED}, task, behaviour) SELECT {SHARED}, task, behaviour FROM retrieval_runsketch;
    INSERT INTO retrieval_sketch ({SHARED}, words) SELECT {SHARED}, words FROM retrieval_causesketch;
"""


def shared_fields(related_name: str) -> list[tuple[str, Any]]:
    """Columns of a fixed width come first, so that a scan finds its way to the others quickly."""
    unchecked: dict[str, Any] = {"related_name": "+", "db_constraint": False}
    return [
        ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
        ("audience", models.BigIntegerField(db_index=True)),
        ("space", models.ForeignKey("retrieval.space", models.CASCADE, related_name="+", db_index=False)),
        ("incident", models.ForeignKey("incidents.incident", models.DO_NOTHING, **unchecked)),
        ("entry", models.ForeignKey("retrieval.entry", models.CASCADE, related_name=related_name)),
        ("main", BitsField()),
    ]


class Migration(migrations.Migration):
    dependencies = [("incidents", "0001_initial"), ("retrieval", "0002_plain_sketches")]

    operations = [
        migrations.CreateModel(
            "CauseSketch", [*shared_fields("cause_sketches"), ("words", pgvector.django.SparseVectorField())]
        ),
        migrations.CreateModel(
            "RunSketch", [*shared_fields("sketches"), ("task", BitsField()), ("behaviour", BitsField())]
        ),
        migrations.RunSQL(COPY, COPY_BACK),
        migrations.DeleteModel("Sketch"),
        migrations.RenameModel("RunSketch", "Sketch"),
    ]
