from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("incidents", "0008_fingerprints"), ("problems", "0002_earlier_problems")]

    operations = [
        migrations.AlterField(
            "recurrence",
            "fingerprint",
            models.ForeignKey("incidents.fingerprint", models.CASCADE, related_name="recurrences", db_index=False),
        )
    ]
