from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("history", "0002_edits"),
        ("incidents", "0012_assignees_and_tickets"),
        ("teams", "0006_alerts_and_administration"),
    ]

    operations = [
        migrations.AddField(
            model_name="event",
            name="is_due",
            field=models.BooleanField(default=False),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(condition=models.Q(("is_due", True)), fields=["team", "project"], name="event_due"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["project", "action"], name="event_of_project"),
        ),
    ]
