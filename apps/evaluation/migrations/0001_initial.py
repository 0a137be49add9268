import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models

import apps.core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("incidents", "0009_fingerprint_required"),
        ("teams", "0005_runs"),
    ]

    operations = [
        migrations.CreateModel(
            name="Evaluation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.CharField(default=apps.core.fields.new_uid, editable=False, max_length=16, unique=True)),
                ("calls", models.PositiveIntegerField(default=0)),
                ("tokens", models.PositiveBigIntegerField(default=0)),
                ("cost", models.FloatField(null=True)),
                ("author", models.CharField(max_length=254)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("method", models.CharField(max_length=20)),
                ("model", models.TextField(blank=True)),
                (
                    "lessons",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.CharField(
                            choices=[
                                ("none", "no lessons"),
                                ("random", "random lessons"),
                                ("retrieved", "retrieved lessons"),
                            ],
                            max_length=10,
                        ),
                        size=None,
                    ),
                ),
                ("suspects", models.BooleanField()),
                ("runs", models.BooleanField()),
                (
                    "leave_out",
                    models.CharField(
                        choices=[
                            ("copies", "its copies"),
                            ("task", "the other runs of its task"),
                            ("problem", "the other runs of its task and its problem"),
                        ],
                        max_length=10,
                    ),
                ),
                ("commonest_step", models.PositiveIntegerField()),
                ("estimated_tokens", models.PositiveBigIntegerField()),
                ("max_tokens", models.PositiveBigIntegerField()),
                (
                    "status",
                    models.CharField(
                        choices=[("running", "Running"), ("stopped", "Stopped"), ("ready", "Ready")],
                        default="running",
                        max_length=10,
                    ),
                ),
                ("message", models.TextField(blank=True)),
                (
                    "project",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="teams.project"
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="evaluations", to="teams.team"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Case",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveIntegerField()),
                ("is_verified", models.BooleanField()),
                ("is_hubs_own", models.BooleanField()),
                ("is_prepared", models.BooleanField(default=False)),
                (
                    "agents_steps",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.IntegerField(), default=list, size=None
                    ),
                ),
                ("duplicates", models.PositiveIntegerField(default=0)),
                ("cluster", models.BigIntegerField(default=0)),
                ("first_symptom", models.PositiveIntegerField(null=True)),
                (
                    "suspects",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.IntegerField(), default=list, size=None
                    ),
                ),
                (
                    "probabilities",
                    django.contrib.postgres.fields.ArrayField(base_field=models.FloatField(), default=list, size=None),
                ),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="incidents.incident"
                    ),
                ),
                (
                    "evaluation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="cases", to="evaluation.evaluation"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Trial",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("calls", models.PositiveIntegerField(default=0)),
                ("tokens", models.PositiveBigIntegerField(default=0)),
                ("cost", models.FloatField(null=True)),
                (
                    "lessons",
                    models.CharField(
                        choices=[
                            ("none", "no lessons"),
                            ("random", "random lessons"),
                            ("retrieved", "retrieved lessons"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "sources",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), default=list, size=None
                    ),
                ),
                ("scores", models.JSONField(default=list)),
                ("lesson_count", models.PositiveSmallIntegerField(default=0)),
                ("is_done", models.BooleanField(default=False)),
                ("position", models.PositiveIntegerField(null=True)),
                ("error", models.TextField(blank=True)),
                ("got_no_reply", models.BooleanField(default=False)),
                ("sealed", models.BinaryField(null=True)),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="trials", to="evaluation.case"
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
    ]
