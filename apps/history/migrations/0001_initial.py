from django.db import migrations, models

# So that the problems that exist have a timeline too.
PAST_EVENTS = """
    INSERT INTO history_event (team_id, project_id, problem_id, target, details, actor, action, created_at)
    SELECT team_id, project_id, id, uid, '{}', past.* FROM incidents_problem
    LEFT JOIN taxonomy_resolution ON problem_id = id,
    LATERAL (VALUES
        ('someone', 'problem.opened', first_seen),
        (author, 'problem.resolved', resolved_at),
        ('someone', 'problem.regressed', CASE WHEN state = 'regressed' THEN last_seen END)
    ) AS past (actor, action, at)
    WHERE at IS NOT NULL ORDER BY at
"""


class Migration(migrations.Migration):
    dependencies = [
        ("incidents", "0004_notes"),
        ("taxonomy", "0002_decision"),
        ("teams", "0004_token_makers_and_project_names"),
    ]

    operations = [
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("actor", models.CharField(max_length=254)),
                ("action", models.CharField(max_length=50)),
                ("target", models.CharField(max_length=254)),
                ("details", models.JSONField(default=dict)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "problem",
                    models.ForeignKey(
                        "incidents.problem", models.SET_NULL, null=True, related_name="events", db_constraint=False
                    ),
                ),
                ("project", models.ForeignKey("teams.project", models.CASCADE, null=True, related_name="+")),
                ("team", models.ForeignKey("teams.team", models.CASCADE, related_name="events")),
            ],
            options={"abstract": False},
        ),
        migrations.RunSQL(PAST_EVENTS, migrations.RunSQL.noop),
    ]
