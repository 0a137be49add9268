import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("diagnosis", "0002_combined_answer"),
    ]

    operations = [
        migrations.AddField(
            model_name="locator",
            name="incidents",
            field=django.contrib.postgres.fields.ArrayField(base_field=models.BigIntegerField(), null=True, size=None),
        ),
        migrations.AlterField(
            model_name="locator",
            name="trained_at",
            field=models.DateTimeField(),
        ),
    ]
