import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("teams", "0005_runs"),
    ]

    operations = [
        migrations.CreateModel(
            name="StoredBaseline",
            fields=[
                (
                    "project",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="teams.project",
                    ),
                ),
                ("version", models.PositiveSmallIntegerField()),
                ("stored", models.BinaryField()),
                ("passed", models.PositiveIntegerField()),
                ("newest_run", models.BigIntegerField()),
                ("built_at", models.DateTimeField()),
            ],
        ),
    ]
