import django.db.models.deletion
import pgvector.django.halfvec
from django.db import migrations, models

TABLES = ("retrieval_sketch", "retrieval_causesketch")
# A search can read a sketch from an index alone only once its page has been vacuumed.
VACUUM_SOON = "autovacuum_vacuum_scale_factor = 0.01"


class Migration(migrations.Migration):
    dependencies = [
        ("incidents", "0013_overview_indexes"),
        ("retrieval", "0005_saved_searches_and_versions"),
    ]

    operations = [
        migrations.CreateModel(
            name="Cell",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("audience", models.BigIntegerField()),
                ("is_cause", models.BooleanField()),
                ("column", models.CharField(max_length=4)),
                ("learned_up_to", models.BigIntegerField()),
                ("centre", pgvector.django.halfvec.HalfVectorField()),
            ],
        ),
        migrations.AddField(
            model_name="causesketch",
            name="main_cell",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="sketch",
            name="main_cell",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="sketch",
            name="task_cell",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddIndex(
            model_name="causesketch",
            index=models.Index(
                condition=models.Q(("main_cell", None)), fields=["audience"], name="cause_sketch_in_no_cell"
            ),
        ),
        migrations.AddIndex(
            model_name="causesketch",
            index=models.Index(
                condition=models.Q(("main_cell__isnull", False)),
                fields=["main_cell"],
                include=("incident", "entry", "main", "words"),
                name="cause_sketch_by_main_cell",
            ),
        ),
        migrations.AddIndex(
            model_name="sketch",
            index=models.Index(condition=models.Q(("main_cell", None)), fields=["audience"], name="sketch_in_no_cell"),
        ),
        migrations.AddIndex(
            model_name="sketch",
            index=models.Index(
                condition=models.Q(("main_cell__isnull", False)),
                fields=["main_cell"],
                include=("incident", "entry", "main"),
                name="sketch_by_main_cell",
            ),
        ),
        migrations.AddIndex(
            model_name="sketch",
            index=models.Index(
                condition=models.Q(("task_cell__isnull", False)),
                fields=["task_cell"],
                include=("incident", "entry", "task"),
                name="sketch_by_task_cell",
            ),
        ),
        migrations.AddField(
            model_name="cell",
            name="space",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="retrieval.space"
            ),
        ),
        migrations.AddIndex(
            model_name="cell",
            index=models.Index(fields=["audience", "is_cause", "column"], name="cell_of_audience"),
        ),
        migrations.RunSQL([f"ALTER TABLE {table} SET ({VACUUM_SOON})" for table in TABLES], migrations.RunSQL.noop),
    ]
