from django.db import migrations

# So that the problems that exist have a timeline too.
PAST_EVENTS = """
    INSERT INTO history_event (team_id, project_id, problem_id, target, details, actor, action, created_at)
    SELECT team_id, project_id, id, uid, '{}', past.* FROM incidents_problem
    LEFT JOIN taxonomy_resolution ON problem_id = id,
    LATERAL (VALUES
        ('an upload', 'problem.opened', first_seen),
        (author, 'problem.resolved', resolved_at),
        ('an upload', 'problem.regressed', CASE WHEN state = 'regressed' THEN last_seen END)
    ) AS past (actor, action, at)
    WHERE at IS NOT NULL ORDER BY at
"""


class Migration(migrations.Migration):
    dependencies = [("history", "0001_initial"), ("taxonomy", "0002_decision")]

    operations = [migrations.RunSQL(PAST_EVENTS, migrations.RunSQL.noop)]
