import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("incidents", "0011_doubts_and_mistakes"),
        ("teams", "0006_alerts_and_administration"),
    ]

    operations = [
        migrations.AddField(
            model_name="problem",
            name="assignee",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="problems", to="teams.membership"
            ),
        ),
        migrations.AddField(
            model_name="problem",
            name="exported_as",
            field=models.CharField(max_length=16, null=True),
        ),
        migrations.AddField(
            model_name="problem",
            name="ticket",
            field=models.TextField(null=True),
        ),
        migrations.AddIndex(
            model_name="problem",
            index=models.Index(
                condition=models.Q(("exported_as__isnull", False)), fields=["exported_as"], name="problem_imported"
            ),
        ),
    ]
