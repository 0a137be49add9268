import django.db.models.deletion
from django.db import migrations, models

import apps.core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("incidents", "0001_initial"),
        ("teams", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Fix",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.CharField(default=apps.core.fields.new_uid, editable=False, max_length=16, unique=True)),
                ("visibility", models.CharField(choices=[("team", "Team"), ("hub", "Hub")], max_length=10)),
                ("author", models.CharField(max_length=254)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
                ("summary", models.TextField()),
                ("change", apps.core.fields.ExactJsonField(null=True)),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("untested", "Untested"),
                            ("inconclusive", "Inconclusive"),
                            ("not_reproduced", "Not Reproduced"),
                            ("verified", "Verified"),
                            ("ineffective", "Ineffective"),
                            ("harmful", "Harmful"),
                        ],
                        default="untested",
                        max_length=20,
                    ),
                ),
                (
                    "diagnosis",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="fixes",
                        to="incidents.diagnosis",
                    ),
                ),
                (
                    "incident",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="fixes", to="incidents.incident"
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="teams.team"),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
    ]
