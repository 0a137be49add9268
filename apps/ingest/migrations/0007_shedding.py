import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ingest", "0006_names_and_fates"),
        ("teams", "0006_alerts_and_administration"),
    ]

    operations = [
        migrations.CreateModel(
            name="Shedding",
            fields=[
                (
                    "team",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="teams.team",
                    ),
                ),
                ("runs", models.BigIntegerField()),
                ("last_at", models.DateTimeField()),
            ],
        ),
    ]
