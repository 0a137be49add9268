import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("teams", "0005_runs"),
    ]

    operations = [
        migrations.CreateModel(
            name="Detector",
            fields=[
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="detector",
                        serialize=False,
                        to="teams.project",
                    ),
                ),
                ("version", models.PositiveSmallIntegerField(default=0)),
                ("stored", models.BinaryField(null=True)),
                ("trained_at", models.DateTimeField(null=True)),
                ("has_passes", models.BooleanField(default=False)),
                ("outcomes", models.PositiveBigIntegerField(default=0)),
                ("outcomes_at_training", models.PositiveBigIntegerField(default=0)),
            ],
        ),
    ]
