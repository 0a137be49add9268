from django.db import migrations, models

COPIES = """
    UPDATE incidents_diagnosis copy SET words_from_id = source.team_id FROM incidents_diagnosis source
    WHERE source.id = copy.corrects_id AND source.team_id <> copy.team_id AND source.explanation = copy.explanation
"""


class Migration(migrations.Migration):
    dependencies = [("incidents", "0004_notes")]

    operations = [
        migrations.AddField(
            "diagnosis", "words_from", models.ForeignKey("teams.team", models.SET_NULL, null=True, related_name="+")
        ),
        migrations.RunSQL([COPIES, "SET CONSTRAINTS ALL IMMEDIATE"], migrations.RunSQL.noop),
    ]
