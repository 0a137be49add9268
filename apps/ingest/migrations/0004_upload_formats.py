from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ingest", "0003_redact_names"),
    ]

    operations = [
        migrations.AddField(
            model_name="upload",
            name="formats",
            field=models.JSONField(default=dict),
        ),
    ]
