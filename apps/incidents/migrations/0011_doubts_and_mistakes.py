import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("incidents", "0010_edits"),
        ("teams", "0005_runs"),
    ]

    operations = [
        migrations.AddField(
            model_name="category",
            name="mistake",
            field=models.CharField(default="", max_length=20),
        ),
        migrations.AddField(
            model_name="fingerprint",
            name="mistake",
            field=models.CharField(default="", max_length=20),
        ),
        migrations.AddField(
            model_name="placement",
            name="is_doubtful",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="placement",
            name="like",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="incidents.diagnosis",
            ),
        ),
        migrations.AddIndex(
            model_name="placement",
            index=models.Index(condition=models.Q(("is_doubtful", True)), fields=["team"], name="placement_doubtful"),
        ),
    ]
