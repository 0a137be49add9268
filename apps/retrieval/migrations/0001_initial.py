import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
import pgvector.django.halfvec
import pgvector.django.sparsevec
from django.db import migrations, models

import apps.core.fields
import apps.retrieval.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("core", "0001_initial"),
        ("incidents", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Entry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("is_cause", models.BooleanField()),
                ("audience", models.BigIntegerField()),
                ("lot", models.FloatField()),
                ("size", models.PositiveIntegerField()),
                ("words", pgvector.django.sparsevec.SparseVectorField()),
                ("errors", pgvector.django.sparsevec.SparseVectorField(null=True)),
                ("keys", django.contrib.postgres.fields.ArrayField(base_field=models.IntegerField(), size=None)),
                ("terms", models.BinaryField()),
                ("positions", models.BinaryField()),
                ("counts", models.BinaryField()),
                ("behaviour", pgvector.django.sparsevec.SparseVectorField(null=True)),
                ("concepts", pgvector.django.sparsevec.SparseVectorField(null=True)),
                ("passages", apps.core.fields.ExactJsonField()),
                (
                    "diagnosis",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="incidents.diagnosis",
                    ),
                ),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="incidents.incident"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Space",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("model", models.TextField()),
                ("fingerprint", models.CharField(max_length=64)),
                ("serving", models.BooleanField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("serving",), name="one_space_serves_and_one_fills")],
            },
        ),
        migrations.CreateModel(
            name="Sketch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("audience", models.BigIntegerField(db_index=True)),
                ("main", apps.retrieval.models.BitsField()),
                ("task", apps.retrieval.models.BitsField(null=True)),
                ("behaviour", apps.retrieval.models.BitsField(null=True)),
                ("words", pgvector.django.sparsevec.SparseVectorField(null=True)),
                (
                    "entry",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="sketches", to="retrieval.entry"
                    ),
                ),
                (
                    "incident",
                    models.ForeignKey(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="incidents.incident",
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="retrieval.space",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Embedding",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("main", pgvector.django.halfvec.HalfVectorField()),
                ("task", pgvector.django.halfvec.HalfVectorField(null=True)),
                (
                    "entry",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="embeddings",
                        to="retrieval.entry",
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="retrieval.space",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="entry",
            index=django.contrib.postgres.indexes.GinIndex(fastupdate=False, fields=["keys"], name="entry_keys"),
        ),
        migrations.AddIndex(
            model_name="entry",
            index=models.Index(fields=["audience", "is_cause", "lot"], include=("id", "size"), name="entry_sample"),
        ),
        migrations.AddConstraint(
            model_name="embedding",
            constraint=models.UniqueConstraint(fields=("entry", "space"), name="one_embedding_per_space"),
        ),
    ]
