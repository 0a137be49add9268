from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("core", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="installation",
            name="sealed_former_keys",
            field=models.BinaryField(null=True),
        ),
    ]
