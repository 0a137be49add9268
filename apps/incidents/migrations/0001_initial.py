import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models

import apps.core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("teams", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Incident",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.CharField(default=apps.core.fields.new_uid, editable=False, max_length=16, unique=True)),
                (
                    "visibility",
                    models.CharField(choices=[("team", "Team"), ("hub", "Hub")], default="team", max_length=10),
                ),
                ("title", models.TextField()),
                ("trace_id", models.TextField(null=True)),
                ("task_id", models.TextField(null=True)),
                ("goal", models.TextField(null=True)),
                ("framework", models.TextField(null=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("ended_at", models.DateTimeField(null=True)),
                ("metadata", apps.core.fields.ExactJsonField(default=dict)),
                ("manifest", apps.core.fields.ExactJsonField(default=dict)),
                ("step_count", models.PositiveIntegerField()),
                (
                    "agents",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                ("redactions", models.JSONField(default=dict)),
                ("known_values", models.JSONField(default=list)),
                ("rules_version", models.PositiveIntegerField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="incidents",
                        to="teams.project",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="incidents",
                        to="teams.team",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Diagnosis",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.CharField(default=apps.core.fields.new_uid, editable=False, max_length=16, unique=True)),
                ("visibility", models.CharField(choices=[("team", "Team"), ("hub", "Hub")], max_length=10)),
                ("author", models.CharField(max_length=254)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
                ("method", models.CharField(max_length=20)),
                ("source", models.TextField(null=True)),
                ("state", models.CharField(default="proposed", max_length=10)),
                ("reviewed_by", models.CharField(blank=True, max_length=254)),
                ("reviewed_at", models.DateTimeField(null=True)),
                ("position", models.PositiveIntegerField(null=True)),
                ("agent", models.TextField(null=True)),
                ("failure_mode", models.TextField(null=True)),
                ("explanation", models.TextField()),
                ("evidence", apps.core.fields.ExactJsonField(default=list)),
                ("report", apps.core.fields.ExactJsonField(null=True)),
                (
                    "team",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="teams.team"),
                ),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="diagnoses", to="incidents.incident"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Artifact",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", models.TextField()),
                ("media_type", models.TextField()),
                ("size", models.PositiveBigIntegerField()),
                ("sha256", models.TextField(null=True)),
                ("text", models.TextField(null=True)),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="artifacts", to="incidents.incident"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Occurrence",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("trace_id", models.TextField(null=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="occurrences", to="incidents.incident"
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="teams.team",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Step",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveIntegerField()),
                ("event_id", models.TextField(null=True)),
                ("trace_id", models.TextField(null=True)),
                ("parent_event_id", models.TextField(null=True)),
                ("agent_name", models.TextField()),
                ("event_type", models.CharField(max_length=20)),
                ("module", models.TextField(null=True)),
                ("step_index", models.BigIntegerField(null=True)),
                ("timestamp", models.DateTimeField(null=True)),
                ("input", apps.core.fields.ExactJsonField(null=True)),
                ("output", apps.core.fields.ExactJsonField(null=True)),
                ("error", models.TextField(null=True)),
                ("duration_ms", models.FloatField(null=True)),
                ("metadata", apps.core.fields.ExactJsonField(default=dict)),
                ("artifacts", apps.core.fields.ExactJsonField(default=list)),
                (
                    "incident",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="steps",
                        to="incidents.incident",
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="teams.team",
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
            },
        ),
        migrations.AddIndex(
            model_name="incident",
            index=models.Index(fields=["project", "id"], name="incident_of_project"),
        ),
        migrations.AddIndex(
            model_name="incident",
            index=models.Index(fields=["team", "id"], name="incident_of_team"),
        ),
        migrations.AddIndex(
            model_name="incident",
            index=models.Index(condition=models.Q(("visibility", "hub")), fields=["id"], name="incident_shared"),
        ),
        migrations.AddConstraint(
            model_name="diagnosis",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "confirmed")), fields=("incident",), name="one_confirmed_diagnosis"
            ),
        ),
        migrations.AddConstraint(
            model_name="step",
            constraint=models.UniqueConstraint(fields=("incident", "position"), name="one_step_per_position"),
        ),
    ]
