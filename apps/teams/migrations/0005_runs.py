from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("teams", "0004_token_makers_and_project_names"),
    ]

    operations = [
        migrations.AddField(
            model_name="project",
            name="file_above",
            field=models.FloatField(null=True),
        ),
        migrations.AddField(
            model_name="project",
            name="keep_runs",
            field=models.BooleanField(default=True),
        ),
        migrations.AddField(
            model_name="project",
            name="run_budget_mb",
            field=models.PositiveIntegerField(default=1024),
        ),
        migrations.AddField(
            model_name="project",
            name="run_days",
            field=models.PositiveIntegerField(default=14),
        ),
        migrations.AddField(
            model_name="project",
            name="score_rules",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="project",
            name="traffic_since",
            field=models.DateTimeField(null=True),
        ),
        # Keeping more than failures changes what is stored about a project, so those that exist must ask for it.
        migrations.RunSQL("UPDATE teams_project SET keep_runs = false", migrations.RunSQL.noop),
    ]
