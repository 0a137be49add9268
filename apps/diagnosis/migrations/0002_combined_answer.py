from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("diagnosis", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="analysis",
            name="drew_on_runs",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="analysis",
            name="suspects",
            field=models.JSONField(default=list),
        ),
    ]
