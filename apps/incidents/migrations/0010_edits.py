from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("incidents", "0009_fingerprint_required"),
    ]

    operations = [
        migrations.AddField(
            model_name="diagnosis",
            name="edited_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="note",
            name="edited_at",
            field=models.DateTimeField(null=True),
        ),
    ]
