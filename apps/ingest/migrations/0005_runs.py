import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("ingest", "0004_upload_formats"),
    ]

    operations = [
        migrations.AddField(
            model_name="opentrace",
            name="closed_at",
            field=models.DateTimeField(db_index=True, null=True),
        ),
        migrations.AddField(
            model_name="opentrace",
            name="created_at",
            field=models.DateTimeField(default=django.utils.timezone.now),
        ),
        migrations.AddField(
            model_name="piece",
            name="is_skipped",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="piece",
            name="run_uid",
            field=models.CharField(max_length=16, null=True),
        ),
        migrations.AlterField(
            model_name="upload",
            name="created_at",
            field=models.DateTimeField(auto_now_add=True, db_index=True),
        ),
        migrations.RunSQL("UPDATE ingest_opentrace SET digest = left(digest, 32)", migrations.RunSQL.noop),
    ]
