from typing import Any

from django.db import migrations


def ship(apps: Any, schema_editor: Any) -> None:
    """A problem that was resolved in a release, by a fix, has said already that the fix shipped."""
    latest = apps.get_model("problems", "Triage").objects.order_by("problem", "-pk").distinct("problem")
    for decision in latest.filter(problem__merged_into=None).select_related("problem", "fix"):
        problem, fix = decision.problem, decision.fix
        if fix and decision.release:
            apps.get_model("shipping", "Shipment").objects.create(
                project_id=problem.project_id,
                fix=fix,
                release=decision.release,
                author=decision.author,
                created_at=decision.made_at,
                problem=problem,
                incident_id=fix.incident_id if problem.recurrences.filter(incident=fix.incident_id).exists() else None,
                decision=decision,
            )


class Migration(migrations.Migration):
    dependencies = [("shipping", "0001_initial")]

    operations = [migrations.RunPython(ship, migrations.RunPython.noop)]
