import django.contrib.postgres.fields
import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("incidents", "0007_drop_outlines"),
    ]

    operations = [
        migrations.AddField(
            model_name="problem",
            name="diagnosis",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="incidents.diagnosis"
            ),
        ),
        migrations.AddField(
            model_name="problem",
            name="grouping",
            field=models.CharField(
                choices=[("automatic", "Automatic"), ("reviewed", "Reviewed"), ("outdated", "Outdated")],
                default="automatic",
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="problem",
            name="hub_title",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="problem",
            name="kind",
            field=models.CharField(default="", max_length=40),
        ),
        migrations.AddField(
            model_name="problem",
            name="merged_into",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, related_name="parts", to="incidents.problem"
            ),
        ),
        migrations.AddField(
            model_name="problem",
            name="split_from",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="incidents.problem"
            ),
        ),
        migrations.AddField(
            model_name="problem",
            name="title",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="problem",
            name="title_source",
            field=models.CharField(
                choices=[("hub", "Hub"), ("model", "Model"), ("person", "Person")], default="hub", max_length=6
            ),
        ),
        migrations.AddField(
            model_name="recurrence",
            name="compared_with",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="recurrence",
            name="is_sure",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="recurrence",
            name="position",
            field=models.PositiveIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="recurrence",
            name="probability",
            field=models.FloatField(default=0),
        ),
        migrations.AddField(
            model_name="recurrence",
            name="terms",
            field=django.contrib.postgres.fields.ArrayField(base_field=models.IntegerField(), default=list, size=None),
        ),
        migrations.AddField(
            model_name="recurrence",
            name="version",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="problem",
            name="state",
            field=models.CharField(
                choices=[
                    ("open", "Open"),
                    ("resolved", "Resolved"),
                    ("regressed", "Regressed"),
                    ("ignored", "Ignored"),
                ],
                default="open",
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="Fingerprint",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=32)),
                ("kind", models.CharField(max_length=40)),
                ("title", models.TextField()),
                ("is_narrow", models.BooleanField(default=False)),
                (
                    "origin",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="own_fingerprints",
                        to="incidents.problem",
                    ),
                ),
                (
                    "problem",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="fingerprints", to="incidents.problem"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="recurrence",
            name="fingerprint",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="recurrences",
                to="incidents.fingerprint",
            ),
        ),
        migrations.AddIndex(
            model_name="recurrence",
            index=models.Index(fields=["fingerprint", "incident"], name="recurrence_of_fingerprint"),
        ),
        migrations.AddIndex(
            model_name="recurrence",
            index=models.Index(condition=models.Q(("version", 0)), fields=["problem"], name="recurrence_due"),
        ),
        migrations.AddIndex(
            model_name="fingerprint",
            index=models.Index(fields=["digest", "is_narrow"], name="fingerprint_digest"),
        ),
    ]
