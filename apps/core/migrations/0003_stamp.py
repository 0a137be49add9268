from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0002_former_keys"),
    ]

    operations = [
        migrations.CreateModel(
            name="Stamp",
            fields=[
                ("slot", models.SmallIntegerField(primary_key=True, serialize=False)),
                ("written_at", models.DateTimeField()),
            ],
        ),
    ]
