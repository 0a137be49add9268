from typing import Any

from django.db import migrations

# Each keeps its incidents and its title. The workers then explain the incidents, which gives it its fingerprints.
CARRY_OVER = """
    UPDATE incidents_problem p SET "grouping" = 'outdated', title = coalesce((
        SELECT i.title FROM incidents_recurrence r JOIN incidents_incident i ON i.id = r.incident_id
        WHERE r.problem_id = p.id ORDER BY i.id LIMIT 1
    ), '');
    UPDATE incidents_problem SET hub_title = title;
    INSERT INTO incidents_fingerprint (problem_id, origin_id, digest, kind, title, is_narrow)
    SELECT id, id, '', '', title, false FROM incidents_problem;
    UPDATE incidents_recurrence r SET fingerprint_id = f.id FROM incidents_fingerprint f WHERE f.problem_id = r.problem_id;

    INSERT INTO problems_triage (problem_id, state, author, made_at, fix_id, release, newest_release)
    SELECT problem_id, 'resolved', author, resolved_at, fix_id, '', '' FROM taxonomy_resolution;
    UPDATE incidents_problem SET "grouping" = 'reviewed' WHERE id IN (SELECT problem_id FROM taxonomy_resolution);
    UPDATE incidents_problem SET "grouping" = 'reviewed' WHERE uid IN (
        SELECT unnest(ARRAY[target, details ->> 'new']) FROM teams_auditevent WHERE action LIKE 'problem.%'
    );
"""

CARRY_BACK = """
    INSERT INTO taxonomy_resolution (problem_id, fix_id, author, resolved_at)
    SELECT problem_id, fix_id, author, made_at FROM (
        SELECT DISTINCT ON (problem_id) * FROM problems_triage ORDER BY problem_id, id DESC
    ) latest WHERE state = 'resolved';
"""


def mend_links(apps: Any, schema_editor: Any) -> None:
    """A merge used to delete the problems that it took in. The newest go first, since merges build on each other."""
    problems = apps.get_model("incidents", "Problem").objects
    for merge in apps.get_model("teams", "AuditEvent").objects.filter(action="problem.merged").order_by("-pk"):
        if kept := problems.filter(uid=merge.target).first():
            same = {name: getattr(kept, name) for name in ("team_id", "project_id", "first_seen", "last_seen")}
            for uid in merge.details.get("others", []):
                problems.get_or_create(uid=uid, defaults={**same, "merged_into": kept})


class Migration(migrations.Migration):
    dependencies = [("problems", "0001_initial"), ("history", "0001_initial"), ("taxonomy", "0002_decision")]

    operations = [
        migrations.RunSQL(CARRY_OVER, CARRY_BACK),
        migrations.RunPython(mend_links, migrations.RunPython.noop),
    ]
