from typing import Any

from django.db import migrations


def catch_up(apps: Any, schema_editor: Any) -> None:
    """Marks the projects whose deletion is under way, and queues the redaction of names that were stored as typed."""
    job, project = apps.get_model("jobs", "Job"), apps.get_model("teams", "Project")
    for deleting in job.objects.filter(kind="delete_project"):
        project.objects.filter(pk=deleting.subject).update(deleted_at=deleting.created_at)
    job.objects.bulk_create(
        job(team_id=team, kind="redact_outside_incidents", subject=pk, background=True)
        for pk, team in project.objects.filter(deleted_at=None).values_list("pk", "team")
    )


class Migration(migrations.Migration):
    dependencies = [
        ("ingest", "0002_open_traces"),
        ("jobs", "0003_lane_of_a_turn"),
        ("teams", "0004_token_makers_and_project_names"),
    ]

    operations = [migrations.RunPython(catch_up, migrations.RunPython.noop)]
