from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("incidents", "0010_edits"),
        ("ingest", "0005_runs"),
        ("teams", "0005_runs"),
    ]

    operations = [
        migrations.AddField(
            model_name="piece",
            name="fate",
            field=models.CharField(default="", max_length=10),
        ),
        migrations.AddField(
            model_name="piece",
            name="name",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="upload",
            name="name",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="upload",
            name="refusal",
            field=models.TextField(default=""),
        ),
        migrations.AddIndex(
            model_name="piece",
            index=models.Index(condition=models.Q(("state", "queued")), fields=["team"], name="piece_queued"),
        ),
    ]
