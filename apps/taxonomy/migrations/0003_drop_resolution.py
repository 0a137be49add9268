from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("taxonomy", "0002_decision"), ("problems", "0002_earlier_problems")]

    operations = [migrations.DeleteModel("Resolution")]
