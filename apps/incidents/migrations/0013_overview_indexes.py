import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("incidents", "0012_assignees_and_tickets"),
        ("teams", "0006_alerts_and_administration"),
    ]

    operations = [
        migrations.AlterField(
            model_name="recurrence",
            name="problem",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="recurrences",
                to="incidents.problem",
            ),
        ),
        migrations.AddIndex(
            model_name="problem",
            index=models.Index(fields=["team", "first_seen"], name="problem_by_first_seen"),
        ),
        migrations.AddIndex(
            model_name="problem",
            index=models.Index(
                condition=models.Q(("state__in", ["open", "regressed"])),
                fields=["team", "occurrences", "id"],
                name="problem_by_size",
            ),
        ),
        migrations.AddIndex(
            model_name="problem",
            index=models.Index(condition=models.Q(("state", "regressed")), fields=["team"], name="problem_regressed"),
        ),
        migrations.AddIndex(
            model_name="recurrence",
            index=models.Index(fields=["problem", "incident"], name="recurrence_of_problem"),
        ),
    ]
