from typing import Any

from django.db import migrations


def forget_clusterings(apps: Any, schema_editor: Any) -> None:
    """The next induction then clusters afresh, and names what nobody has reviewed as kinds of mistake."""
    apps.get_model("taxonomy", "Induction").objects.update(was_afresh=False)


class Migration(migrations.Migration):
    dependencies = [("taxonomy", "0003_drop_resolution")]

    operations = [migrations.RunPython(forget_clusterings, migrations.RunPython.noop)]
