import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("fixes", "0004_withdrawals_and_attempts"),
    ]

    operations = [
        migrations.AddField(
            model_name="fix",
            name="edited_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="fix",
            name="replaces",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="fixes.fix"
            ),
        ),
    ]
