from django.contrib.postgres.fields import ArrayField
from django.db import migrations, models


class Migration(migrations.Migration):
    """Digests that were drawn from the steps. Their successors are drawn from the steps too."""

    dependencies = [("incidents", "0006_runs")]

    operations = [
        migrations.RemoveIndex("recurrence", "recurrence_outline"),
        # The defaults let it be reversed.
        migrations.AlterField("recurrence", "outline", models.CharField(max_length=32, default="")),
        migrations.AlterField("recurrence", "changed_values", ArrayField(models.IntegerField(), default=list)),
        *(migrations.RemoveField("recurrence", name) for name in ("fingerprint", "outline", "changed_values")),
    ]
