from django.db import migrations, models

import apps.core.fields


class Migration(migrations.Migration):
    dependencies = [
        ("incidents", "0005_words_from"),
        ("teams", "0005_runs"),
    ]

    operations = [
        migrations.AddField(
            model_name="incident",
            name="salt",
            field=models.CharField(default=apps.core.fields.new_uid, max_length=16),
        ),
        migrations.AddField(
            model_name="incident",
            name="withdrawn_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddIndex(
            model_name="incident",
            index=models.Index(
                condition=models.Q(("withdrawn_at", None), _negated=True), fields=["project"], name="incident_withdrawn"
            ),
        ),
        migrations.RunSQL("UPDATE incidents_incident SET salt = uid", migrations.RunSQL.noop),
    ]
