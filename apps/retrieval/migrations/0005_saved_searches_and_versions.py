import django.db.models.deletion
from django.db import migrations, models

import apps.core.fields


class Migration(migrations.Migration):
    dependencies = [
        ("retrieval", "0004_entries_of_a_diagnosis"),
        ("teams", "0005_runs"),
    ]

    operations = [
        migrations.AddField(
            model_name="entry",
            name="version",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AlterField(
            model_name="entry",
            name="version",
            field=models.PositiveSmallIntegerField(default=1),
        ),
        migrations.CreateModel(
            name="SavedSearch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("uid", models.CharField(default=apps.core.fields.new_uid, editable=False, max_length=16, unique=True)),
                ("author", models.CharField(max_length=254)),
                ("name", models.TextField(blank=True)),
                ("query", models.TextField(blank=True)),
                ("is_text", models.BooleanField()),
                ("filters", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="searches", to="teams.team"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
    ]
